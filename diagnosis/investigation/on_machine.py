"""The tests of an opened machine's configuration, programs and folders."""

from ...model.investigation import Outcome, Topic, Trial
from ...model.text import duration, listed
from ..context.suspect import Suspect
from ..phrases import brief

_RECENT = 3600  # seconds before the harm within which a change is worth telling
_SMALL_FILE = 6  # settings; of a larger file, it is not known which were changed
_PATH_PROBLEMS = {
    "missing": ("is missing", "Restore {path}, or correct {setting}."),
    "not executable": ("is not executable", "Run `chmod +x` on {path}, and see that its mount is not noexec."),
    "empty": ("is an empty file", "Install {path} again."),
    "no interpreter": ("is a script whose interpreter is missing", "Correct the first line of {path}."),
    "no folder": ("is not a folder", "Make {path} a folder, or correct {setting}."),
    "read-only": ("is on a read-only file system", "See in `dmesg` why {path} is read-only, and mount it read-write."),
    "not writable": (
        "is not writable by HTCondor's account (permission denied)",
        "Give {path} back to the condor account, with the right to write.",
    ),
}


def configuration(suspect: Suspect) -> Trial | None:
    seen = suspect.inside
    if seen is None:
        return None
    if "config_error" in seen:
        return Trial(
            Topic.CONFIGURATION,
            Outcome.FAILED,
            f"the configuration does not parse: {brief(seen['config_error'])}",
            "Correct that line. Until then no daemon can start there, and a reconfig ends those that run.",
        )
    if "settings" not in seen:
        return None
    if stale := seen.get("not_reloaded"):
        on_disk = {name: value for name, (value, _) in seen["settings"].items()}
        changes = [
            f"{name} is {_value(running)} in the {daemon.lower()} and {_value(on_disk.get(name, ''))} on disk"
            for name, (daemon, running) in stale.items()
        ]
        text = f"the configuration was edited, and condor_reconfig was not run: {listed(changes, 3)}"
        return Trial(Topic.CONFIGURATION, Outcome.DIFFERS, text, f"Run `condor_reconfig` on {suspect.host}.")
    if change := _recent_change(suspect):
        return Trial(Topic.CONFIGURATION, Outcome.DIFFERS, change)
    return Trial(Topic.CONFIGURATION, Outcome.SOUND, "the configuration parses")


def _value(value: str) -> str:
    return f"`{brief(value, 80)[:120]}`" if value.strip() else "not set"


def _recent_change(suspect: Suspect) -> str:
    seen = suspect.inside
    if seen is None or "last_change" not in seen:
        return ""
    path, age = seen["last_change"]["path"], seen["time"] - seen["last_change"]["changed"]
    if not 0 <= age <= suspect.now - suspect.since + _RECENT:
        return ""
    text = f"{path} was changed {duration(age)} before the test"
    held = [
        f"{name} = {brief(value, 80)[:120]}" for name, (value, file) in seen.get("settings", {}).items() if file == path
    ]
    if len(held) <= _SMALL_FILE:
        text += f", and sets {listed(held, _SMALL_FILE)}"
    return text


def files(suspect: Suspect) -> Trial | None:
    seen = suspect.inside
    if seen is None or "bad_paths" not in seen:
        return None
    bad = seen["bad_paths"]
    if not bad:
        return Trial(
            Topic.FILES, Outcome.SOUND, f"HTCondor's {seen.get('paths')} programs, folders and logs are usable"
        )
    # A folder's fault is also that of each file in it.
    bad = [each for each in bad if not any(each["path"].startswith(other["path"] + "/") for other in bad)]
    told = [f"{each['setting']} ({each['path']}) {_PATH_PROBLEMS[each['problem']][0]}" for each in bad]
    remedy = _PATH_PROBLEMS[bad[0]["problem"]][1].format(setting=bad[0]["setting"], path=bad[0]["path"])
    return Trial(Topic.FILES, Outcome.FAILED, listed(told, 3), remedy)
