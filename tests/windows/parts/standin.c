// Stand-ins for HTCondor's Windows programs: one file, which acts by the name that it is installed under.
// A daemon obeys the word in C:\condor\orders\SUBSYSTEM; the tools answer from C:\condor\answers.
// Only the first slot's starter is STARTER. Another goes by its slot's name.
//
//   Any daemon   crash; hang; spin; work (use a core, and go on answering); rotate (its log, amid 100 numbered lines)
//   The startd   hooks (start three fetch hooks that hang); console (start a conhost.exe, as Windows does)
//   The starter  linger (stay after the job, as while sending output); overlook (miss the job's end, and go on answering)
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/utime.h>
#include <time.h>
#include <windows.h>

#define BED "C:\\condor"
#define ANSWER(name) contents(BED "\\answers\\" name)
#define ROOT ANSWER("root")  // where HTCondor is installed
#define CMD "C:\\windows\\system32\\cmd.exe"
#define IS(a, b) (!strcmp(a, b))
static char log_path[MAX_PATH], subsystem[32], addressee[32];
static volatile int stopping;

static char *text(const char *format, ...) {
    char *made = malloc(4096);
    va_list values;
    va_start(values, format);
    vsnprintf(made, 4096, format, values);
    return made;
}

static char *contents(const char *path) {
    char *all = calloc(1, 1 << 16);
    FILE *file = fopen(path, "r");
    if (file) fread(all, 1, (1 << 16) - 1, file), fclose(file);
    return all;
}

static void save(const char *path, const char *mode, const char *what) {
    FILE *file = fopen(path, mode);
    if (file) fputs(what, file), fclose(file);
}

static void say(const char *line) {
    char stamp[32];
    time_t now = time(NULL);
    strftime(stamp, sizeof stamp, "%m/%d/%y %H:%M:%S", localtime(&now));
    save(log_path, "a", text("%s %s%s\n", stamp, IS(subsystem, "STARTER") ? text("(pid:%lu) ", GetCurrentProcessId()) : "", line));
}

static PROCESS_INFORMATION start(const char *program, char *line, const char *folder) {
    STARTUPINFOA startup = {sizeof startup};
    PROCESS_INFORMATION child = {0};
    CreateProcessA(program, line, NULL, NULL, FALSE, 0, NULL, folder, &startup, &child);
    return child;
}

static int has_ended(PROCESS_INFORMATION child) { return WaitForSingleObject(child.hProcess, 0) == WAIT_OBJECT_0; }

// The event is set for as long as the daemon's main loop turns.
static HANDLE begin(const char *name, const char *log) {
    strcpy(subsystem, name);
    if (!*addressee) strcpy(addressee, name);
    sprintf(log_path, "%s/log/%s", ROOT, log);
    say("******************************************************");
    say(text("** condor_%s.exe (CONDOR_%s) STARTING UP", strlwr(strdup(name)), name));
    say("** $CondorVersion: 23.9.6 2024-08-08 BuildID: 748275 $");
    say("** $CondorPlatform: x86_64_Windows10 $");
    say(text("** PID = %lu", GetCurrentProcessId()));
    say("******************************************************");
    if (IS(name, "STARTER"))
        say(text("DaemonCore: command socket at <127.0.0.1:9618?addrs=127.0.0.1-9618&noUDP&sock=%s_1_a>", strlwr(strdup(addressee))));
    else
        save(text("%s/%s/.%s_address", ROOT, IS(name, "SCHEDD") ? "spool" : "log", strlwr(strdup(name))), "w",
             text("<127.0.0.1:9618?addrs=127.0.0.1-9618&noUDP&sock=%s_1_a>\n", strlwr(strdup(name))));
    return CreateEventA(NULL, TRUE, TRUE, text("Global\\condor_%s", strlwr(strdup(addressee))));
}

// HTCondor renames its log with MoveFileEx. Each failure adds a line to C:\condor\log\hindered.
static void write_and_rotate(void) {
    static int number;
    for (int line = 1; line <= 100; line++) {
        say(text("Numbered line %d", ++number));
        Sleep(20);
        if (line == 50 && !MoveFileExA(log_path, text("%s.old", log_path), MOVEFILE_REPLACE_EXISTING))
            save(BED "\\log\\hindered", "a", text("error %lu\n", GetLastError()));
    }
}

// One turn of a main loop. Returns an order that is the caller's to carry out.
static char *turn(HANDLE alive) {
    static int turns, is_working;
    for (DWORD began = GetTickCount(); is_working && GetTickCount() - began < 400;);
    Sleep(is_working ? 100 : 500);
    if (++turns % 120 == 0) utime(log_path, NULL);
    char *path = text(BED "\\orders\\%s", addressee), *order = access(path, 0) ? "" : strtok(contents(path), "\r\n ");
    if (!order || !*order) return "";
    remove(path);
    if (IS(order, "work")) is_working = 1;
    if (IS(order, "rotate")) write_and_rotate();
    if (IS(order, "crash")) ExitProcess(0xC0000005);
    if (IS(order, "hang") || IS(order, "spin")) {
        ResetEvent(alive);
        for (;;) if (IS(order, "hang")) Sleep(INFINITE);
    }
    return order;
}

static int starter(const char *slot) {
    int proc = atoi(slot + strlen("slot1_")) - 1;
    if (proc) strcpy(addressee, slot);
    HANDLE alive = begin("STARTER", text("StarterLog.%s", slot));
    char *sandbox = text("%s\\dir_%lu", ANSWER("execute"), GetCurrentProcessId()), *program = text("%s\\job.exe", sandbox);
    mkdir(sandbox);
    CopyFileA(BED "\\bin\\condor_starter.exe", program, FALSE);
    save(text("%s\\.job.ad", sandbox), "w", text("ClusterId = 1\nProcId = %d\nOwner = \"alice\"\nJobUniverse = 5\n", proc));
    save(text("%s\\result.txt", sandbox), "w", "the answer is 42\n");
    SetEnvironmentVariableA("_CONDOR_SCRATCH_DIR", sandbox);
    SetEnvironmentVariableA("_CONDOR_SLOT", slot);
    say(text("Starting a VANILLA universe job with ID: 1.%d", proc));
    say(text("IWD: %s", sandbox));
    char *line = text("job.exe");
    if (IS(ANSWER("job"), "bat")) {
        save(text("%s\\job.bat", sandbox), "w", "@job.exe\n");
        program = CMD, line = text("\"" CMD "\" /Q /C \"%s\\job.bat\"", sandbox);
    }
    say(text("About to exec %s ", program));
    PROCESS_INFORMATION job = start(program, line, sandbox);
    say(text("Create_Process succeeded, pid=%lu", job.dwProcessId));
    int lingers = 0, overlooks = 0;
    while (overlooks || !has_ended(job)) {
        char *order = turn(alive);
        lingers |= IS(order, "linger"), overlooks |= IS(order, "overlook");
    }
    DWORD status;
    GetExitCodeProcess(job.hProcess, &status);
    say(text("Process exited, pid=%lu, %s=%d", job.dwProcessId, status >= 0xC0000000 ? "signal" : "status", status));
    while (lingers) turn(alive);
    return 0;
}

// A job runs until ./finish or ./crash exists. Once there is a file ./start, it runs the command line in that.
static int job(void) {
    for (; access("finish", 0); Sleep(500)) {
        if (!access("crash", 0)) ExitProcess(0xC0000005);
        if (!access("start", 0)) start(NULL, contents("start"), NULL), remove("start");
    }
    return 0;
}

static int daemon(const char *name, const char *log) {
    HANDLE alive = begin(name, log);
    PROCESS_INFORMATION starters[8];
    int count = IS(name, "STARTD") ? atoi(ANSWER("jobs")) : 0;
    for (int n = 0; n < count; n++)
        starters[n] = start(text("%s\\bin\\condor_starter.exe", ROOT),
                            text("condor_starter -f -local-name slot_type_1 -a slot1_%d head.example.org", n + 1), NULL);
    int is_ending = 0;
    for (;;) {
        char *order = turn(alive);
        is_ending |= IS(order, "quit");
        int left = 0;  // a startd ends its jobs, and waits for their starters
        for (int n = 0; is_ending && n < count; n++) {
            save(text("%s\\dir_%lu\\finish", ANSWER("execute"), starters[n].dwProcessId), "w", "");
            left += !has_ended(starters[n]);
        }
        if (is_ending && !left) return 0;
        if (IS(order, "console")) start(BED "\\hooks\\conhost.exe", text("conhost.exe 0x4"), NULL);
        for (int slot = 0; IS(order, "hooks") && slot < 3; slot++)
            start(CMD, text("\"" CMD "\" /Q /C \"%s\\hooks\\fetch.bat\"", ROOT), NULL);
    }
}

static SERVICE_STATUS_HANDLE service;
static void report(DWORD state) {
    SetServiceStatus(service, &(SERVICE_STATUS){SERVICE_WIN32_OWN_PROCESS, state, SERVICE_ACCEPT_STOP, 0, 0, 1, 60000});
}
static void WINAPI control(DWORD code) { if (code == SERVICE_CONTROL_STOP) stopping = 1, report(SERVICE_STOP_PENDING); }

static void WINAPI master(DWORD count, char **words) {
    const char *names[] = {"SHARED_PORT", "SCHEDD", "STARTD"};
    PROCESS_INFORMATION children[3] = {0};
    time_t due[3] = {0};
    service = RegisterServiceCtrlHandlerA("condor", control);
    report(SERVICE_RUNNING);
    HANDLE alive = begin("MASTER", "MasterLog");
    PROCESS_INFORMATION procd = start(text("%s\\bin\\condor_procd.exe", ROOT), text("condor_procd -A \\\\.\\pipe\\condor"), NULL);
    for (int running = 1; running || !stopping; turn(alive)) {
        if (stopping == 1) say("Got SIGQUIT.  Performing fast shutdown.");
        for (int n = running = 0; n < 3; n++) {
            char *file = strlwr(text("condor_%s.exe", names[n])), *program = text("%s\\bin\\%s", ROOT, file);
            DWORD status;
            if (children[n].hProcess && has_ended(children[n])) {
                GetExitCodeProcess(children[n].hProcess, &status);
                say(text(status == 0xC0000005 ? "The %s (pid %lu) died due to exception %d ACCESS_VIOLATION" : "The %s (pid %lu) exited with status %d",
                         names[n], children[n].dwProcessId, status));
                if (!stopping) say(text("restarting %s in 10 seconds", program));
                CloseHandle(children[n].hProcess), CloseHandle(children[n].hThread);
                children[n].hProcess = NULL, due[n] = time(NULL) + 10;
            } else if (!children[n].hProcess && !stopping && time(NULL) >= due[n]) {
                children[n] = start(program, file, NULL);
                say(text("Started DaemonCore process \"%s\", pid and pgroup = %lu", program, children[n].dwProcessId));
            } else if (children[n].hProcess && stopping == 1) {
                save(text(BED "\\orders\\%s", names[n]), "w", "quit");
                say(text("Sent SIGQUIT to %s (pid %lu)", names[n], children[n].dwProcessId));
            }
            running += !!children[n].hProcess;
        }
        if (stopping) stopping = 2;
    }
    say("All daemons are gone.  Exiting.");
    say(text("**** condor_master.exe (condor_MASTER) pid %lu EXITING WITH STATUS 0", GetCurrentProcessId()));
    TerminateProcess(procd.hProcess, 0);
    report(SERVICE_STOPPED);
}

static int ask(const char *address) {
    char *name = strdup(strstr(address, "sock=") + 5), *ending = strstr(name, "_1_a");
    if (ending) *ending = 0; else name = "shared_port";
    HANDLE alive = OpenEventA(SYNCHRONIZE, FALSE, text("Global\\condor_%s", name));
    if (alive && WaitForSingleObject(alive, 60000) == WAIT_OBJECT_0) return 1;
    fprintf(stderr, "Error: communication error\nCEDAR:6001:Failed to connect to %s\n", address);
    return 0;
}

// Each line of `slots` is a column as it is asked for, and then its value in each slot, with tabs between.
static int tool(const char *name, int count, char **words) {
    char *line = GetCommandLineA(), self[MAX_PATH];
    GetModuleFileNameA(NULL, self, MAX_PATH);
    save(BED "\\asked.txt", "a", text("%s: %.150s\n", self, line));
    if (count > 2 && (IS(words[1], "-address") || IS(words[1], "-direct")) && !ask(words[2])) return 1;
    if (IS(name, "condor_config_val")) return fputs(strstr(line, "-address") ? "ok\n" : ANSWER("config"), stdout), 0;
    if (!IS(name, "condor_status") || !strstr(line, "-af:tV") || strstr(line, " -any") || strstr(line, " -collector")) return 0;
    char *table = ANSWER("slots");
    int first = 1;
    while (!IS(words[first++], "-af:tV"));
    for (int slot = 0; slot <= atoi(ANSWER("jobs")); slot++)
        for (int n = first; n < count; n++) {
            char *value = strstr(table, text("\n%s\t", words[n]));
            for (int skip = 0; value && skip <= slot; skip++) value = strchr(value, '\t') + 1;
            value = value ? text("%.*s", (int)strcspn(value, "\t\n"), value) : "undefined";
            printf("%s%c", IS(words[n], "LastHeardFrom") ? text("%lld", time(NULL)) : value, n + 1 < count ? '\t' : '\n');
        }
    return 0;
}

int main(int count, char **words) {
    char path[MAX_PATH];
    GetModuleFileNameA(NULL, path, MAX_PATH);
    char *name = strlwr(strtok(strrchr(path, '\\') + 1, "."));
    if (IS(name, "condor_master") && count == 1) return !StartServiceCtrlDispatcherA((SERVICE_TABLE_ENTRYA[]){{"condor", master}, {0}});
    if (IS(name, "condor_master") || IS(name, "condor_procd") || IS(name, "perl") || IS(name, "conhost")) Sleep(INFINITE);
    if (IS(name, "condor_startd")) return daemon("STARTD", "StartLog");
    if (IS(name, "condor_schedd")) return daemon("SCHEDD", "SchedLog");
    if (IS(name, "condor_shared_port")) return daemon("SHARED_PORT", "SharedPortLog");
    if (IS(name, "condor_starter")) return starter(words[5]);
    if (IS(name, "job")) return job();
    if (IS(name, "detach")) return !start(NULL, strchr(GetCommandLineA(), ' ') + 1, NULL).hProcess;  // leaves an orphan
    if (IS(name, "login")) {  // as Windows' sshd runs a command: in quotes, and with nothing escaped
        STARTUPINFOA startup = {sizeof startup};
        PROCESS_INFORMATION shell;
        DWORD status;
        CreateProcessA(NULL, text("\"" CMD "\" /c \"%s\"", getenv("SSH_COMMAND")), 0, 0, TRUE, 0, 0, 0, &startup, &shell);
        WaitForSingleObject(shell.hProcess, INFINITE);
        return GetExitCodeProcess(shell.hProcess, &status), status;
    }
    return tool(name, count, words);
}
