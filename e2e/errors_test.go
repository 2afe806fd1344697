package e2e

import (
	"os"
	"strings"
	"testing"
)

func TestBadInputChangesNothing(t *testing.T) {
	t.Parallel()
	remove := func(program string) func(*bed) {
		return func(b *bed) {
			b.Must(os.Remove(b.Root + "/bin/" + program))
			b.Set("PATH=" + b.Root + "/bin")
		}
	}
	config := func(text string) func(*bed) { return func(b *bed) { b.Config(text) } }
	nothing := func(*bed) {}
	for _, c := range []struct {
		name  string
		setUp func(*bed)
		args  string
		code  int
		want  []string
	}{
		{"no tmux", remove("tmux"), "alpha", 1, []string{"tmux is not on PATH", "install"}},
		{"no Copilot", remove("copilot"), "alpha", 1, []string{"cannot find the Copilot CLI", "npm install"}},
		{"old Copilot", func(b *bed) { b.Write(b.Root+"/bin/copilot", "#!/bin/sh\necho GitHub Copilot CLI 1.0.50.\n") }, "alpha", 1, []string{"1.0.50", "too old", "upgrade"}},
		{"missing base", config("workspace_base = '~/unmounted/ws'"), "alpha", 1, []string{"unmounted/ws is missing", "mount"}},
		{"missing parent of --dir", nothing, "alpha --dir /no/such/place", 1, []string{"/no/such"}},
		{"dot in a name", nothing, "a.b", 2, []string{"not an agent name"}},
		{"path as a name", nothing, "up alpha ../x", 2, []string{"not an agent name"}},
		{"long name", nothing, strings.Repeat("a", 65), 2, []string{"64"}},
		{"slip", nothing, "docter", 2, []string{"did you mean `ca doctor`"}},
		{"reserved", nothing, "remote", 2, []string{"reserved"}},
		{"bad pin", func(b *bed) { b.Write(b.PinPath("alpha"), "latest\n") }, "alpha", 2, []string{"alpha.sid", "ca pin alpha"}},
		{"unknown key", config("\nalow_all = true"), "alpha", 2, []string{"line 2", `"allow_all"`}},
		{"broken config", config("args = ["), "alpha", 2, []string{"config.toml line 1"}},
		{"session flag", nothing, "alpha -- --resume", 2, []string{"ca chooses the session"}},
		{"joined session flag", nothing, "alpha -- -srabc", 2, []string{"-r cannot"}},
		{"home flag", nothing, "alpha -- --config-dir=/tmp/x", 2, []string{"--config-dir", "COPILOT_HOME"}},
		{"home flag in the config", config("args = ['--config-dir', '/tmp/x']"), "alpha", 2, []string{"--config-dir", "from the config"}},
		{"unknown session", nothing, "alpha --session " + id(1), 2, []string{"there is no session"}},
		{"empty session", nothing, "alpha --session=", 2, []string{"--session is empty"}},
		{"two ways to choose", nothing, "up alpha --fresh --session 1", 2, []string{"does not go with --fresh"}},
		{"everyone fresh", nothing, "up --all --fresh", 2, []string{"agents that you name"}},
		{"slip with an agent", nothing, "stauts api", 2, []string{"did you mean status?"}},
		{"slip with a flag", nothing, "docter --fix", 2, []string{"did you mean doctor?"}},
		{"command last", nothing, "api stop", 2, []string{"`ca stop api`"}},
		{"no such command", nothing, "show api", 2, []string{"show is not a command"}},
		{"capital from a phone", nothing, "List", 2, []string{"`ca ls`"}},
		{"list", nothing, "list", 2, []string{"`ca ls`"}},
		{"ps", nothing, "ps --json", 2, []string{"did you mean ls?"}},
		{"start", nothing, "start api", 2, []string{"did you mean up?"}},
		{"kill", nothing, "kill api", 2, []string{"did you mean stop?"}},
		{"rm", nothing, "rm", 2, []string{"`ca forget`"}},
		{"logs", nothing, "logs -f api", 2, []string{"did you mean log?"}},
		{"unknown agent to list", nothing, "ls alpha", 2, []string{"no agent named alpha"}},
		{"unknown flag", nothing, "ls --jsno", 2, []string{"--jsno", "ca ls --help"}},
		{"unknown agent", nothing, "stop alpha", 2, []string{"no agent named alpha"}},
		{"bad duration", nothing, "drain --timeout soon", 2, []string{"10m"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := standIn(t)
			if c.name == "no tmux" && (exists("/opt/homebrew/bin/tmux") || exists("/usr/local/bin/tmux")) {
				t.Skip("ca finds a package manager's tmux without PATH")
			}
			c.setUp(b)
			listing := func() string { return b.Run("/usr/bin/find", b.Root).Out }
			before := listing()
			r := b.Expect(b.Run("ca", strings.Fields(c.args)...), c.code, c.want...)
			equal(t, "messages", strings.Count("\n"+r.Err, "\nca: "), 1)
			equal(t, "standard output", r.Out, "")
			equal(t, "files", listing(), before)
		})
	}
}

func TestConfigAndCompletion(t *testing.T) {
	b := standIn(t)
	equal(t, "an empty fleet", b.CA("ls", "--json"), "[]\n")
	contains(t, b.CA("config", "init"), "config.toml")
	b.Expect(b.Run("ca", "config", "init"), 1, "already exists")
	b.Config("remote = true\n[agents.alpha]\n[agents.beta]\nenv.TOKEN = 's3cret'\n")
	out := squeeze(b.With("ALLOW_ALL=yes").CA("config"))
	contains(t, out, "allow_all true $ALLOW_ALL", "remote true ~/.config/ca/config.toml", "dir_prefix agent- default", "env.TOKEN (set)")
	contains(t, b.CA("__complete", "stop", "alpha", ""), "beta\n:4")
	contains(t, b.CA("__complete", "al"), "alpha\n")
	contains(t, b.CA(), "alpha", "stopped")
	contains(t, b.CA("ls", "--json"), `"session":null,"pin":null,"pid":null`, `"hosted":false,"rss_bytes":0,"last_activity":null`)
	contains(t, b.CA("__man"), ".TH CA 1", "doctor")
}

func TestServiceCommands(t *testing.T) {
	b := standIn(t)
	service := func(args ...string) string { return b.CA(append([]string{"service", "--manager=systemd"}, args...)...) }
	units := b.Home + "/.config/systemd/user/"
	contains(t, service("install", "--print", "--every", "2m"), "OnUnitInactiveSec=120", `"CA_TMUX_SOCKET=`+b.Socket, `"PATH=`+b.Root, `"doctor" "--fix" "--quiet"`)
	b.Write(b.Root+"/bin/systemctl", "#!/bin/sh\necho 'Failed to connect to bus' >&2\nexit 1\n")
	b.Expect(b.Run("ca", "service", "install", "--manager=systemd"), 1, "Failed to connect", "cron")
	equal(t, "installed", exists(units+"ca-doctor.service"), false)

	b.Write(b.Root+"/bin/systemctl", "#!/bin/sh\necho \"$*\" >>~/calls\necho active\n")
	service("install", "--resume")
	contains(t, b.Read(units+"ca-resume.service"), `"resume" "--login"`, "KillMode=process")
	contains(t, service("status", "--json"), `"name":"doctor","installed":true,"active":true`)
	service("uninstall")
	contains(t, b.Read(b.Home+"/calls"), "--user enable ca-doctor.timer", "--user enable ca-resume.service", "--user disable --now ca-doctor.timer")
	equal(t, "status", strings.Count(service("status"), "not installed"), 2)
}

func TestAnAgentThatStopsItselfIsToldWhyNot(t *testing.T) {
	b := standIn(t)
	b.CA("up", "alpha")
	contains(t, b.Ask("alpha", "[run ca stop alpha 2>&1]"), "run it from outside")
}
