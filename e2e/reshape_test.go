package e2e

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"ca/e2e/internal/testbed"
)

func listed(b *bed) []string { return slices.Sorted(maps.Keys(b.Agents())) }

func configText(b *bed) string { return b.Read(b.Home + "/.config/ca/config.toml") }

const alphaTable = "# About alpha.\r\n[agents.alpha] # its own\r\nargs = ['--model', 'local']\r\n\r\n[agents.alpha.env]\r\nWHO = 'alpha'\r\n"

func TestRename(t *testing.T) {
	light(t, func(t *testing.T, b *bed) {
		b.Config(alphaTable)
		b.With("SECRET=kept").CA("up", "alpha", "--", "--add-dir", b.Root)
		b.Ask("alpha", "an old session")
		b.CA("new", "alpha")
		turn(b, "alpha", "go")
		b.Expect(b.Run("ca", "rename", "alpha", "api"), 3, "a turn is under way")
		equal(t, "agents after a refusal", listed(b), []string{"alpha"})
		b.Model.Open("go")
		before, pane := b.Await("alpha", "idle"), b.Format("alpha", "#{pane_id}")

		b.CA("rename", "alpha", "api")
		equal(t, "agents", listed(b), []string{"api"})
		after := b.Agents()["api"]
		equal(t, "what it keeps", []string{after.Session, after.Pin, after.Workspace}, []string{before.Session, before.Pin, before.Workspace})
		equal(t, "it is still unread", after.Unread, true)
		equal(t, "panes", b.Tmux("list-panes", "-a", "-F", "#{session_name} #{window_name} #{pane_id}"), "api api "+pane)
		equal(t, "config", configText(b), strings.ReplaceAll(alphaTable, "agents.alpha", "agents.api"))
		contains(t, strings.Join(only(b).Argv, " "), "--model local", "--add-dir "+b.Root)
		equal(t, "history", b.Ask("api", "[history]"), "history: [gate go]\n")
		equal(t, "surroundings", surroundings(b, "api"), b.Workspace("alpha")+",kept,api")
		contains(t, b.CA("search", "an old session"), "api  "+alphaID[:8])
		contains(t, b.CA("sessions", "api"), alphaID, "retired")
		contains(t, b.CA("events", "api"), "alpha        start", "it was named alpha")
		contains(t, b.CA("doctor", "--json"), `"findings":[]`)
		b.Expect(b.Run("ca", "send", "alpha", "hello"), 2, "it was renamed to api")
		contains(t, b.CA("rename", "alpha", "api"), "already renamed")
	})
}

func TestReshapingKeepsAnAgentAsItWas(t *testing.T) {
	b := standIn(t)
	b.With("SECRET=kept").CA("up", "sleeper", "off", "drained")
	b.CA("sleep", "sleeper")
	b.CA("stop", "off")
	b.CA("drain", "drained")
	b.Adoptee("adopted", "SECRET=kept copilot --session-id="+id(1))
	b.CA("up", "adopted")
	b.Must(os.MkdirAll(b.Workspace("folder"), 0o700))
	starts := len(journal(b, "start"))
	for name, before := range b.Agents() {
		dir := b.Home + "/new " + name
		b.Must(os.Mkdir(dir, 0o700))
		b.CA("rename", name, name+"2")
		b.CA("move", name+"2", "--dir", dir)
		after := b.Agents()[name+"2"]
		equal(t, name, []string{after.State, after.Reason, after.Pin, after.Cwd}, []string{before.State, before.Reason, before.Pin, dir})
	}
	equal(t, "agents", listed(b), []string{"adopted2", "drained2", "folder2", "off2", "sleeper2"})
	equal(t, "starts", len(journal(b, "start")), starts+2)
	for _, name := range []string{"sleeper", "adopted"} {
		contains(t, b.Ask(name+"2", "[run echo $PWD,$SECRET]"), "/new "+name+",kept")
	}

	b.Shell("taken", b.Home)
	for args, said := range map[string]string{
		"rename off2 drained2": "there is an agent named drained2", "rename off2 taken": "a tmux session named taken", "rename off2 a.b": "not an agent name",
		"rename off2 off2": "both names", "rename nobody new": "no agent named nobody", "fork sleeper2 off2": "there is an agent named off2",
		"move off2 --dir /no/such": "moves no files", "up off2 --dir /": "`ca move off2 --dir /`", "up new --worktree": "add --dir",
	} {
		b.Expect(b.Run("ca", strings.Fields(args)...), 2, said)
	}
	b.Expect(b.Run("ca", "fork", "off2", "new"), 1, "no conversation to copy")

	b.CA("forget", "folder2")
	equal(t, "agents after a forget", listed(b), []string{"adopted2", "drained2", "off2", "sleeper2"})
	equal(t, "its folder is there", exists(b.Workspace("folder")), true)
	b.CA("up", "folder")
	equal(t, "workspace", b.Agents()["folder"].Workspace, b.Workspace("folder"))
}

func TestMoveTakesOneAgentOutOfASharedFolder(t *testing.T) {
	light(t, func(t *testing.T, b *bed) {
		shared, own := b.Home+"/shared", b.Home+"/own"
		b.Write(shared+"/sub/file", "")
		b.Write(own+"/sub/file", "")
		config := "[agents.alpha]\ndir = '~/shared' # for now\n[agents.beta]\ndir = '~/shared'\n"
		b.Config(config)
		b.With("SECRET=kept").CA("up", "alpha")
		b.Ask("alpha", "first")
		changeDir := func(dir string) {
			b.CA("send", "alpha", "--command", "/cwd "+dir)
			b.Until("it has changed folder", func() bool { return b.Agents()["alpha"].Cwd == dir })
		}
		changeDir(shared + "/sub")

		b.CA("move", "alpha", "--dir", own)
		equal(t, "config", configText(b), strings.Replace(config, "~/shared", "~/own", 1))
		equal(t, "beta's workspace", b.Agents()["beta"].Workspace, shared)
		equal(t, "history", b.Ask("alpha", "[history]"), "history: first\n")
		equal(t, "surroundings", surroundings(b, "alpha"), own+"/sub,kept,alpha")
		contains(t, b.CA("move", "alpha", "--dir", own), "already moved")

		// The old folder is still there, and is no other name for the new one.
		changeDir(shared)
		b.CA("restart", "alpha")
		equal(t, "surroundings after going back", surroundings(b, "alpha"), shared+",kept,alpha")
	})
}

func TestFork(t *testing.T) {
	light(t, func(t *testing.T, b *bed) {
		b.Config(alphaTable)
		b.With("SECRET=kept").CA("up", "alpha", "--", "--experimental")
		b.Ask("alpha", "first")
		b.Write(b.Session(alphaID)+"/files/notes", "mine")
		if b.Program.Real {
			b.CA("send", "alpha", "--command", "/every 1h tick")
			b.Until("it is scheduled", func() bool { return len(b.Events(alphaID, "session.schedule_created")) == 1 })
		}
		turn(b, "alpha", "go")
		b.Until("the turn is logged", func() bool { return len(b.Events(alphaID, "assistant.turn_start")) == 2 })
		first, log := only(b), b.Read(b.Session(alphaID)+"/events.jsonl")

		b.Expect(b.Run("ca", "fork", "alpha", "beta"), 0, "beta: forked", "shares the working tree")
		equal(t, "the first one's log", b.Read(b.Session(alphaID)+"/events.jsonl"), log)
		equal(t, "the copy's notes", b.Read(b.Session(b.Pin("beta"))+"/files/notes"), "mine")
		contains(t, b.CA("status", "beta", "--json"), `"kept_awake":[]`, `"flags":["--model","local","--experimental"]`, `"unread":false`)
		b.Model.Open("go")
		contains(t, b.Ask("beta", "[history]"), "history: first")
		equal(t, "surroundings", surroundings(b, "beta"), b.Workspace("alpha")+",kept,beta")
		equal(t, "the first one's history", b.Ask("alpha", "[history]"), "history: first | [gate go]\n")
		alive(t, first)
		contains(t, configText(b), alphaTable, "[agents.beta.env]\r\nWHO = \"alpha\"\r\n")
		contains(t, b.CA("doctor", "--json"), `"findings":[]`)
		b.Expect(b.Run("ca", "fork", "alpha", "beta"), 2, "there is an agent named beta")
		if b.Program.Real {
			equal(t, "Copilot shows a schedule in the copy", strings.Contains(b.Screen("beta"), " scheduled"), false)
		}
	})
}

var kills = flag.Int("kills", 8, "how many times each reshape is killed on the stand-in; a real Copilot gets a quarter")

// stateChanges lists the files that a reshape writes, each with its time.
func stateChanges(b *bed) map[string]bool {
	found := map[string]bool{}
	for _, pattern := range []string{b.State("*/*.json"), b.State("run/*.pipe"), b.State("history/*"), b.PinPath("*"), b.Session("*"), b.Home + "/.config/ca/*"} {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			if info, err := os.Stat(path); err == nil {
				found[fmt.Sprint(path, info.ModTime())] = true
			}
		}
	}
	return found
}

// killAfter kills ca once so many writes of files have been seen, unless it ends first.
func killAfter(b *bed, writes int, args []string) (killed bool) {
	seen := stateChanges(b)
	writes += len(seen)
	job := b.Start("", "ca", args...)
	for len(seen) < writes {
		select {
		case <-job.Done():
			return false
		case <-time.After(200 * time.Microsecond):
			maps.Copy(seen, stateChanges(b))
		}
	}
	_ = job.Cmd.Process.Kill()
	return job.Wait().Code < 0
}

func TestKilledReshapeIsFinishedByRunningItAgain(t *testing.T) {
	t.Parallel()
	// Each verb makes about so many writes.
	for verb, writes := range map[string]int{"rename": 22, "fork": 18, "move": 16} {
		t.Run(verb, func(t *testing.T) {
			each(t, func(t *testing.T, b *bed) {
				agent, dir, rounds := "alpha", b.Workspace("alpha"), *kills
				if b.Program.Real {
					rounds /= 4
				}
				b.Config("[agents.alpha] # kept\ndir = '" + dir + "'\nenv.WHO = 'first'\n")
				b.Must(os.MkdirAll(dir, 0o700))
				b.With("SECRET=kept").CA("up", agent)
				b.Ask(agent, "first")
				landed := false
				for round := range rounds {
					from, args := agent, []string{verb, agent}
					if verb == "move" {
						dir = fmt.Sprint(b.Home, "/dir", round)
						b.Must(os.Mkdir(dir, 0o700))
						args = append(args, "--dir", dir)
					} else {
						agent = fmt.Sprint("name", round)
						args = append(args, agent)
					}
					wasAsleep := round%4 == 3
					if wasAsleep {
						b.CA("sleep", from)
					}
					landed = killAfter(b, 1+(2*round+1)*writes/(2*rounds), args) || landed
					if b.CA(args...); wasAsleep && verb != "fork" {
						asleep(b, agent)
					}
					if verb == "fork" {
						b.CA("stop", from)
					} else {
						equal(t, "agents", listed(b), []string{agent})
					}
					equal(t, "surroundings", surroundings(b, agent), dir+",kept,"+agent)
					contains(t, b.Ask(agent, "[history]"), "history: first")
					only(b)
					contains(t, b.CA("doctor", "--json"), `"findings":[]`)
					contains(t, configText(b), "[agents."+agent+"]", "# kept")
				}
				equal(t, "a run was killed", landed, true)
			})
		})
	}
}

func TestCommandsThatWaitOutARenameMakeNoAgent(t *testing.T) {
	b := standIn(t)
	b.Config("allow_all = true")
	b.With("STAND_IN_EXIT_DELAY=3s", "CA_ALLOW_ALL=false").CA("up", "alpha")
	rename := b.Start("", "ca", "rename", "alpha", "api")
	b.Until("it is under way", func() bool { return exists(b.State("reshaping/api.json")) })
	var late []*testbed.Job
	for _, command := range []string{"send alpha hello", "move alpha --dir /", "restart alpha", "new alpha", "stop alpha", "sleep alpha"} {
		late = append(late, b.Start("", "ca", strings.Fields(command)...))
	}
	b.Expect(rename.Wait(), 0)
	for _, job := range late {
		b.Expect(job.Wait(), 2, "it was renamed to api")
	}
	equal(t, "agents", listed(b), []string{"api"})
	equal(t, "it has gained --allow-all", slices.Contains(only(b).Argv, "--allow-all"), false)
}
