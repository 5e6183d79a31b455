import json

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from condortop.sources.recording.answers import Answers
from condortop.sources.recording.frames import Frame, RecordedReply
from condortop.sources.recording.upgrade import Upgrader
from condortop.sources.redaction import redact, redact_message
from condortop.sources.remote.protocol import Call, Effect

KEY = "9f3c1be07a55d2c48e6b01fa77c3d9e2b4a6f8017c5e3d92"
JWT = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhbGljZUBleGFtcGxlLm9yZyJ9.Qm9ndXNTaWduYXR1cmVfLTAxMjM0NTY3ODk"
CLAIM = "<192.0.2.11:9618?CCBID=192.0.2.1:9618#77&noUDP>#1766640000#12#"

SECRETS = [
    ('(Capability is "<192.0.2.32:32773>#{}" )', "4410027311"),
    ("condor_shadow <192.0.2.10:1> <192.0.2.32:32773>#{} 7312 0", "4410027311"),
    ("Received ClaimId from schedd (<192.0.2.32:32773>#{})", "1110362412#17"),
    (f'claim {CLAIM}[Encryption="YES";Integrity="YES";]{{}} is gone', KEY),
    (f"claim {CLAIM}{{}} is gone", KEY),
    ("&lt;192.0.2.11:9618&gt;#1766640000#12#{}", KEY),
    ('childclaimids = {{ "{}" }}', "whatever"),
    ('_condor_PrivRemoteAdminCapability = "{}"', "whatever"),
    ('"TransferKey": "{}",', "whatever"),
    ('<a n="ClaimId"><s>{}</s></a>', "whatever"),
    ("transkey 1#{} rejected", KEY[:24]),
    ("CONDOR_PRIVATE_INHERIT={}", "SessionKey:abc FamilySessionKey:def"),
    ("KEYPRINTF: [24] {}", KEY),
    ("token is {} today", JWT),
    ("About to exec /bin/run --password {} in.txt", "hunter2"),
    ("About to exec /bin/run --api-key={} in.txt", "hunter2"),
    ("About to exec /bin/run --db-pass '{}' in.txt", "hunter two"),
    ('Environment = "A=1 AWS_SECRET_ACCESS_KEY={} B=2"', "wJalr/K7MDENG+bPx"),
    ("PGPASSWORD={} psql", "hünter•2"),
    ("curl -u alice:{} x", "hunter2"),
    ("curl -H 'Authorization: Bearer {}'", "opaque123"),
    ("failed to fetch https://alice:{}@example.org/x", "hunter2"),
    ("https://b.s3.example.org/o?X-Amz-Expires=60&X-Amz-Signature={}&x=1", KEY),
    ("https://a.example.org/c?sv=2020&sig={}", "abc%2Bdef"),
    ("osdf:///x?authz={}", "Bearer%20abc"),
    ("> About to exec /bin/run --password\n> {} in.txt", "hunter2"),
    ("İ TOKEN={}", "hunter2"),
    ("-----BEGIN PRIVATE KEY-----\nAAAA\nBBBB\n{}\n-----END PRIVATE KEY-----", "MIIEvQIBADANBg"),
    ("STARTD.SITE_PASSWORD = {}", "hunter2"),
    ("MY_DB_PASSWORD = {}", "hunter2 second third"),
    ("> # site_secret\t= {}\r\nNEXT = 1", "hunter2; second"),
    ("DB_PASSWORD= {}", "true hunter2"),
    ("  PASSWD = {}", '"hunter2" second'),
    ("3/9 10:04:07 config has MY_DB_PASSWORD = {}", "hunter2 second"),
    ("MY_APIKEY = {}\nNEXT = 1", "hunter2 \\\n  second \\\n  third"),
    ("MY_APIKEY={}\nNEXT = 1", "hunter2 \\\n  second"),
    ("  MY_SECRET @=end\n{}\n  @end\nNEXT = 1", "hunter2\n\n@ending\nINNER = second"),
    ("MY_SECRET @=x\n{}", "hunter2\nnever closed"),
    ("OPTIONS = $(DB_PASSWORD:{}) -v", "hunter2 second"),
    ("env A=1 DBPASS={} run", "hunter2"),
    ("env A=1 dbpass={} run", "hunter2"),
    ("env A=1 SITEPASS={} run", "hunter2"),
    ("env A=1 MYSQLPWD={} DB_PW=x run", "hunter2"),
    ("env A=1 DB_PW={} run", "hunter2"),
    ("env A=1 SECRET_KEY_BASE={} run", "hunter2"),
    ("Server=db;Uid=alice;Pwd={};", "hunter2"),
    # As HTCondor 23.9 and 25.14 write arguments and environments.
    ("About to exec /bin/run --token {} in.txt", "hunter2' 'second"),
    ('Arguments = "--secret {} in.txt"', "hunter2" + "'" * 4 + "s' '\\\"second"),
    ('Environment = "API_KEY={} A=1"', "hunter2' 'second"),
    ("arguments = \"'--password={}' in.txt\"", "hunter2 second"),
    ("run --token {} in.txt", "hunter2\\ second"),
    ("run --token '{}' in.txt", "hunter2''s second"),
    ("run --token \\'{}\\' in.txt", "hunter2 second"),
    ("fetch https://alice:{}@example.org/x", "hunter2@second"),
    ("fetch https://alice:{}@example.org/x", "hunter2/second"),
    ("fetch davs://alice@example.org:{}@example.org/x", "hunter2"),
    ("run ghp_{}", "A1b2C3d4E5f6G7h8I9j0K1l2"),
]

HARMLESS = [
    f"Match record (slot1@ep {CLAIM}... for alice, 12.0) deleted",
    "SEC_PASSWORD_FILE = /etc/condor/pool_password",
    "SEC_TOKEN_DIRECTORY = /etc/condor/tokens.d\nPASSWD_CACHE_REFRESH = 72000\nSEC_TOKEN_ISSUER_KEY = POOL",
    "BYPASS = a b\nUSE_BYPASS=yes COMPASS=north OLDPWD=/tmp;PWD=/home",
    "SEC_DEFAULT_AUTHENTICATION_METHODS = FS, PASSWORD, TOKEN\nSEC_READ_AUTHENTICATION = OPTIONAL",
    "ENCRYPT_SECRETS = true\nDELEGATE_JOB_GSI_CREDENTIALS = False",
    "GPUs_Capability = 8.6\nGPU0 = [ Capability = 7.5; DeviceName = 1 ]",
    'HasToken == 1\nMyToken =?= "a" && B',
    "[ MY_TOKEN = undefined; Owner = 1 ]",
    "/data/pass=2/secondpass=3/out",
    "docker://ubuntu:22.04@sha256:9f3c https://example.org:8443/~a@b http://[::1]:80/a@b",
    "BEARER_TOKEN_FILE=/tmp/bt_u1000 PWD=/home/alice",
    "AUTHENTICATE:1004:Failed to authenticate using PASSWORD|TOKEN: no token found",
    "CCBListener: registered with CCB server cm as ccbid 192.0.2.1:9618?addrs=192.0.2.1-9618#1234",
    "ERROR: the disk-usage of task-1 on https://example.org:8443/a?b=c",
]


@pytest.mark.parametrize(("form", "secret"), SECRETS)
def test_secret_is_masked_and_offsets_hold(form, secret):
    text = form.format(secret)
    masked = redact(text)
    assert not any(secret[at : at + 5] in masked.replace(CLAIM, "") for at in range(len(secret) - 4))
    assert (len(masked), len(masked.encode())) == (len(text), len(text.encode()))
    assert masked.startswith(form[:8])
    assert redact(masked) == masked


@pytest.mark.parametrize(("form", "secret"), [each for each in SECRETS if not each[0].endswith(("{}", "}}"))])
def test_what_follows_a_secret_is_kept(form, secret):
    assert redact(form.format(secret)).endswith(form.format(secret)[-min(3, len(form.rpartition("{}")[2])) :])


@pytest.mark.parametrize("text", HARMLESS)
def test_harmless_text_is_kept(text):
    assert redact(text) == text


@pytest.mark.parametrize("quote", ["", "> ", "> > "])
@pytest.mark.parametrize(
    ("public", "secret"),
    [(CLAIM, f'[Encryption="YES";]{KEY}'), ("<192.0.2.32:32773>#", "4410027311"), ("", JWT), ("https://e/o?sig=", KEY)],
)
def test_secret_cut_anywhere_by_mail_wrapping(public, secret, quote):
    word, after = public + secret, f"\r\n{quote}3/9 10:04:07 Next line"
    for cut in range(1, len(word)):
        if word[cut] == ">" and quote:
            continue  # cannot be told from one more level of quoting
        masked = redact(f"{quote}3/9 10:04:07 got {word[:cut]}\r\n{quote}{word[cut:]}{after}")
        assert masked.endswith(after)
        assert "*" * len(secret) in masked.replace(f"\r\n{quote}", ""), cut


def test_message_is_masked_by_key_and_by_the_argument_before():
    message = {"argv": ["run", "--token", "hunter2", "in"], "ad": {"claimid": "x1", "Owner": "alice"}, "pid": 7}
    assert redact_message(message, json.dumps(message).encode()) == {
        "argv": ["run", "--token", "*******", "in"],
        "ad": {"claimid": "**", "Owner": "alice"},
        "pid": 7,
    }


def test_an_argument_of_a_process_is_masked_to_its_end():
    message = {"argv": ["env", "DBPASS=a b", "run", "--token=c d", "--token", "e f", "g h"]}
    assert redact_message(message, json.dumps(message).encode()) == {
        "argv": ["env", "DBPASS=***", "run", "--token=***", "--token", "***", "g h"]
    }


def test_settings_in_an_older_recording_are_masked_as_they_are_read():
    def ad(name, written, value):
        return {"Name": name, "Value": [name, value], "Written": [name, written], "Where": "/etc/a, line 1"}

    recorded = [ad("STARTD.SITE_PASSWORD", "a b", "a b"), ad("X", "-$(SITE_PASSWORD)", "-a b")]
    answers, call = Answers(), Call("pool.query", Effect.LOOKS, deadline=1)
    frame = Upgrader(2).upgraded(Frame(0, replies=(RecordedReply("head", call.name, {}, recorded),)))
    answers.add(0, *frame.replies)
    masked = [ad("STARTD.SITE_PASSWORD", "***", "***"), ad("X", "-$(SITE_PASSWORD)", "-***")]
    assert answers.find(0, "head", call, {}) == masked


def test_plain_message_is_not_copied():
    message = {"argv": ["sleep", "60"]}
    assert redact_message(message, json.dumps(message).encode()) is message


@seed(5)
@settings(max_examples=200, deadline=None, database=None)
@given(st.lists(st.sampled_from([form.format(secret) for form, secret in SECRETS] + ["\n", "> "]) | st.text()))
def test_any_text_keeps_its_length_and_lines(parts):
    text = "".join(parts)
    masked = redact(text).encode()
    assert list(map(len, masked.split(b"\n"))) == list(map(len, text.encode().split(b"\n")))


PIECES = ["#[a=", ">#1", "-a", "://a", "eyJ", 'password="', "> ", "a\n", "x-", "&a-", "1#", "://a:b", "token @=a\n"]
PIECES += ["token = \\\n", "token=' ", " 'token=", "$(token:", "TOKEN = ", "token=a" + "'" * 9]


@pytest.mark.parametrize("piece", PIECES)
def test_repetitive_text_does_not_take_for_ever(piece):
    text = piece * 100_000 + " sig= -key: pass"
    assert len(redact(text)) == len(text)
