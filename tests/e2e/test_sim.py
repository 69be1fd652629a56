# SPDX-License-Identifier: MIT
"""xeprobe sim as a wrapper of commands: what it leaves alone, what it needs, how it ends."""
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

from support import BUILD, PROGRAMS, XEPROBE, TestCase, run, xeprobe

NODE = "/dev/dri/renderD128"
NOBODY = "setpriv --reuid=65534 --regid=65534 --clear-groups"
AS_ROOT = [] if os.geteuid() == 0 else ["sudo"]


def sim(*command, **options):
    return xeprobe("sim", "--", *command, **options)


def members(namespace):
    """The processes in a mount namespace."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if os.readlink(process / "ns/mnt") == namespace:
                found.append(int(process.name))
        except OSError:
            pass
    return found


class Command(TestCase):
    def test_streams_and_status_are_the_commands(self):
        done = sim("sh", "-c", "cat; echo problem >&2; exit 7", input="text", status=7)
        self.assertEqual((done.stdout, done.stderr), ("text", "problem\n"))

    def test_signals_are_the_commands(self):
        sim("sh", "-c", "kill -TERM $$", status=-signal.SIGTERM)
        show = ["grep", "-E", "^(Sig(Blk|Ign)|Umask)", "/proc/self/status"]
        self.assertEqual(sim(*show).stdout, run(*show).stdout)

    def test_the_command_gets_no_descriptor_or_child(self):
        look = ["sh", "-c",
                "read -r children </proc/$$/task/$$/children; echo $children; ls /dev/fd"]
        self.assertEqual(xeprobe("sim", "--truth", self.dir / "t", "--", *look).stdout,
                         run(*look).stdout)

    def test_closed_streams_stay_closed(self):
        run("sh", "-c", '"$@" <&- >&- 2>&-', "sh", XEPROBE, "sim", "--", "sh", "-c",
            f"[ ! -e /proc/$$/fd/0 -a ! -e /proc/$$/fd/2 ] && {PROGRAMS}/sim_drm")

    def test_zebins_are_asked_for_unless_the_user_has_chosen(self):
        for change, value in ("-uIGC_EnableZEBinary", "1\n"), ("IGC_EnableZEBinary=0", "0\n"):
            done = run("env", change, XEPROBE, "sim", "printenv", "IGC_EnableZEBinary")
            self.assertEqual(done.stdout, value)

    def test_only_dri_is_new_in_dev(self):
        inside = set(sim("ls", "/dev").stdout.split())
        self.assertEqual(inside, set(run("ls", "/dev").stdout.split()) | {"dri"})
        self.assertEqual(sim("ls", "/dev/dri").stdout, "renderD128\n")
        sim("/usr/bin/python3", "-c", "import os, multiprocessing as m; os.openpty(); m.Lock()")

    def test_an_outer_gpu_is_hidden(self):
        done = sim("sh", "-c", f"stat -c %d {NODE}; {XEPROBE} sim -- stat -c %d {NODE}")
        outer, inner = done.stdout.split()
        self.assertNotEqual(outer, inner)

    def test_mistakes_get_one_message(self):
        for arguments, status, text in [
            (["--", "no-such-command"], 127, "cannot run no-such-command"),
            (["--", self.dir], 126, "Permission denied"),
            (["--device", "a770", "true"], 2, "no device 'a770'; the devices are dg2, tgl"),
            (["--driver", "amdgpu", "true"], 2, "no driver 'amdgpu'"),
            (["--device", "bmg", "--driver", "i915", "true"], 2, "i915 does not drive bmg"),
            (["--truth", self.dir / "no/file", "true"], 125, "cannot create"),
            (["--truth", "", "true"], 2, "--truth needs an argument"),
            ([], 2, "needs a command"),
        ]:
            with self.subTest(text):
                message = xeprobe("sim", *arguments, status=status).stderr
                self.assertIn(text, message)
                self.assertEqual(message.count("xeprobe: "), 1)

    def test_a_log_does_not_overwrite_a_recording(self):
        recording = self.dir / "db"
        xeprobe("record", "--sim", "-o", recording, "--", "true")
        before = recording.read_bytes()
        self.assertIn("is a recording", xeprobe("sim", "--truth", recording, "true", status=125).stderr)
        self.assertEqual(recording.read_bytes(), before)

    def test_a_missing_assembler_library_is_named_before_the_command_runs(self):
        for version in "12":
            (self.dir / f"libiga64.so.{version}").touch()
        done = sim("echo", "ran", status=125, env={"LD_LIBRARY_PATH": str(self.dir)})
        self.assertRegex(done.stdout + done.stderr, r"\Axeprobe: .*libiga64.*\n\Z")

    def test_the_driver_serves_a_client_of_its_own(self):
        self.assertEqual(sim(PROGRAMS / "sim_drm").stderr, "")

    def test_a_client_may_be_in_a_pid_namespace(self):
        run(*AS_ROOT, XEPROBE, "sim", "--", "unshare", "-pf", "--mount-proc", PROGRAMS / "sim_drm")


class Ending(TestCase):
    PREFIX = []
    # Dirties GPU memory, names its namespace, and waits for its input to end.
    CLIENT = f"""
import mmap, os, sys
memory = mmap.mmap(os.open("{NODE}", os.O_RDWR), 4096)
memory[0] = 1
print(os.readlink("/proc/self/ns/mnt"), flush=True)
sys.stdin.read()
"""

    def start(self):
        """Returns the command, the processes that serve it, and the namespace of them all."""
        command = subprocess.Popen(
            [*self.PREFIX, XEPROBE, "sim", "--", "/usr/bin/python3", "-c", self.CLIENT],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.addCleanup(command.kill)
        namespace = command.stdout.readline().strip()
        servers = [pid for pid in members(namespace) if pid != command.pid]
        self.assertEqual(len(servers), 2)
        # The GPU's parent leads the session.
        return command, sorted(servers, key=lambda pid: os.getsid(pid) != pid), namespace

    def finish(self, command, namespace):
        messages = command.communicate(timeout=60)[1]
        for _ in range(600):
            if not members(namespace):
                return messages
            time.sleep(0.1)
        self.fail("a process is left")

    def test_nothing_outlives_a_killed_command(self):
        command, _, namespace = self.start()
        command.kill()
        self.assertEqual(self.finish(command, namespace), "")

    def test_nothing_hangs_when_servers_are_killed(self):
        for victims, message in [([0], ""), ([1], "xeprobe: the virtual GPU died: Killed\n")]:
            with self.subTest(victims):
                command, servers, namespace = self.start()
                for victim in victims:
                    os.kill(servers[victim], signal.SIGKILL)
                self.assertEqual(self.finish(command, namespace), message)

    def test_the_gpu_lasts_while_a_child_has_it_open(self):
        done = run(*self.PREFIX, XEPROBE, "sim", "sh", "-c",
                   f"exec 3<{NODE}; (sleep 0.2; {PROGRAMS}/sim_drm && echo served) &")
        self.assertEqual(done.stdout, "served\n")


class EndingWithoutPassthrough(Ending):
    PREFIX = ["unshare", "--map-root-user"]


class OrdinaryUser(TestCase):
    def as_nobody(self, mode, command, prefix="", **options):
        """Runs sim where /dev/fuse has this mode, in a mount namespace that nobody else sees."""
        self.dir.chmod(0o755)
        (self.dir / "dev").mkdir()
        for program in XEPROBE, BUILD / "xeprobe-vgpu", PROGRAMS / "sim_drm":
            shutil.copy(program, self.dir)
        script = f"""mount -t tmpfs none dev; mknod -m {mode} dev/fuse c 10 229
                     mount --bind dev/fuse /dev/fuse
                     exec {NOBODY} {prefix} ./xeprobe sim -- sh -c '{command}'"""
        return run(*AS_ROOT, "unshare", "--mount", "sh", "-ec", script, cwd=self.dir, **options)

    def test_the_command_keeps_its_user_and_gains_no_privilege(self):
        done = self.as_nobody("666", "./sim_drm && id -u && grep CapEff /proc/self/status")
        self.assertEqual(done.stdout.split(), ["65534", "CapEff:", "0" * 16])

    def test_a_closed_fuse_device_is_named(self):
        self.assertEqual(self.as_nobody("600", "true", status=125).stderr,
                         "xeprobe: the virtual GPU needs access to /dev/fuse: Permission denied\n")

    def test_missing_user_namespaces_are_named(self):
        # A process whose ids are not mapped may not create a further namespace.
        done = self.as_nobody("666", "true", prefix="unshare --user", status=125)
        self.assertRegex(done.stderr, r"\Axeprobe: .* needs root or user namespaces: .*\n\Z")
