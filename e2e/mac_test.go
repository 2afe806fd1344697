package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// What a Mac does differently, with scripts in place of its programs.

func TestKeychainIsUnlockedOnlyIfLockedAndBeforeTheEnd(t *testing.T) {
	b := standIn(t)
	b.Write(b.Home+"/Library/Keychains/login.keychain-db", "")
	b.Write(b.Root+"/bin/security", `#!/bin/sh
case $1 in
show-keychain-info) [ ! -e ~/locked ] || exit 36 ;;
unlock-keychain) echo asked >>~/asked; printf 'password to unlock: '; read -r _ && rm ~/locked ;;
esac
`)
	b.CA("up", "alpha")
	b.CA("restart", "alpha")
	equal(t, "asked while unlocked", exists(b.Home+"/asked"), false)

	b.Write(b.Home+"/locked", "")
	b.Expect(b.Run("ca", "up", "beta"), 0, "keychain is still locked")
	b.CA("stop", "beta")
	drift(b, "gamma", id(1), "")
	terminal, pane := b.Terminal(120, 40)
	for command, agent := range map[string]string{"restart alpha": "alpha", "doctor --fix --force": "gamma"} {
		b.Write(b.Home+"/locked", "")
		before := b.Agents()[agent].PID
		terminal.Line(pane, "clear; ca "+command+"; echo exit=$?")
		b.Until("it asks", func() bool {
			s := terminal.Screen(pane)
			return strings.Contains(s, "password to unlock") && !strings.Contains(s, "exit=")
		})
		equal(t, "the pid while it asks", b.Agents()[agent].PID, before)
		// This takes the agent's lock, which must be free.
		b.CA("pin", agent, b.Agents()[agent].Session)
		terminal.Line(pane, "secret")
		terminal.See(pane, "exit=0")
		equal(t, "replaced", b.Agents()[agent].PID != before, true)
	}
}

func TestLaunchd(t *testing.T) {
	b := standIn(t)
	// After a bootout the job lingers, and two bootstraps fail.
	b.Write(b.Root+"/bin/launchctl", `#!/bin/sh
case $1:$2 in
*:gui/*) [ -e ~/desktop ] || { echo 'Domain does not support specified action' >&2; exit 125; } ;;
esac
case $1:$2 in
print:*/local.ca.doctor) [ "$(cat ~/loaded)/local.ca.doctor" = "$2" ] ;;
print:*/local.ca.*) exit 113 ;;
bootout:*) rm ~/loaded; touch ~/lingers1 ~/lingers2 ;;
bootstrap:*) if rm ~/lingers1 || rm ~/lingers2; then echo 'Bootstrap failed: 5' >&2; exit 5; fi; echo "$2" >~/loaded ;;
esac
`)
	install := []string{"service", "install", "--manager=launchd", "--resume"}
	b.Expect(b.Run("ca", install...), 0, "nobody is logged in at the desktop", "give Full Disk Access to "+tools.CA)
	equal(t, "domain", b.Read(b.Home+"/loaded"), fmt.Sprintf("user/%d\n", os.Getuid()))
	contains(t, b.CA("service", "status", "--manager=launchd"), "loaded", "loads at the next desktop login")
	contains(t, squeeze(b.Read(b.Home+"/Library/LaunchAgents/local.ca.doctor.plist")), "<key>MaterializeDatalessFiles</key> <true/>", "<string>Background</string>")

	b.Write(b.Home+"/desktop", "")
	equal(t, "told of the desktop", strings.Contains(b.Expect(b.Run("ca", install...), 0).Err, "nobody is logged in"), false)
	equal(t, "domain", b.Read(b.Home+"/loaded"), fmt.Sprintf("gui/%d\n", os.Getuid()))
	b.CA("service", "uninstall", "--manager=launchd")
	equal(t, "loaded", exists(b.Home+"/loaded"), false)
}

func TestResumeAtLoginWaitsForADrive(t *testing.T) {
	b := standIn(t)
	drive := b.Root + "/drive"
	b.Must(os.Mkdir(drive, 0o700))
	for _, name := range []string{"a", "b", "c"} {
		b.CA("up", name, "--dir", drive+"/"+name)
	}
	b.Ask(up(b, "visitor"), "first")
	b.CA("send", "visitor", "--command", "/cwd "+drive+"/a")
	b.Until("its host has seen that", func() bool { return strings.Contains(b.Read(b.State("run/visitor.json")), drive) })
	b.CA("up", "local")
	killServer(b)
	b.Must(os.Rename(drive, drive+".away"))
	b.Expect(b.Run("ca", "resume", "a"), 1, "mount its drive")
	resume := b.Start("", "ca", "resume", "--login")
	b.Await("local", "idle")
	contains(t, resume.Output(), "in case its drive is not up yet")
	b.Must(os.Rename(drive+".away", drive))
	b.Expect(resume.Wait(), 0, "a: resumed", "b: resumed", "c: resumed", "visitor: resumed")
	contains(t, b.CA("ls", "--json", "visitor"), `"cwd":"`+drive+`/a"`)
}

func TestCopilotThatGhInstalledIsFound(t *testing.T) {
	b := standIn(t)
	dir := b.Home + "/.local/share/gh/copilot"
	b.Must(os.MkdirAll(dir, 0o700))
	b.Must(os.Rename(b.Root+"/bin/copilot", dir+"/copilot"))
	b.Set("PATH=" + b.Root + "/bin")
	doctor(b, 0)
	b.CA("up", "alpha")
	equal(t, "executable", only(b).Argv[0], dir+"/copilot")
}

func TestCrashIsExplainedFromTheProcessLog(t *testing.T) {
	each(t, func(t *testing.T, b *bed) {
		b.CA("up", "alpha")
		live := only(b)
		b.Expect(b.Run("sh", "-c", `for log in ~/.copilot/logs/process-*-$0.log; do echo 'FATAL ERROR: heap out of memory' >>"$log"; done`, fmt.Sprint(live.PID)), 0)
		kill(b, live)
		b.Until("the crash is journalled", func() bool { return len(journal(b, "crash")) == 1 })
		contains(t, journal(b, "crash")[0].Evidence, "heap out of memory")
	})
}

func TestLaunchAfterKillSessionWaitsForTheOldHost(t *testing.T) {
	b := standIn(t)
	stubbornServer(b)
	b.CA("up", "alpha", "beta")
	old := b.Agents()["alpha"].PID
	b.Tmux("kill-session", "-t", "=alpha:")
	b.Expect(b.Run("ca", "up", "alpha"), 0, "alpha: started")
	equal(t, "Copilots", len(b.Copilots()), 2)
	equal(t, "the old one runs", b.Agents()["alpha"].PID == old, false)
}
