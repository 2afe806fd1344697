package machines

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"ca/internal/proc"
)

func TestFindingTheFarCa(t *testing.T) {
	p := standIn(t)
	p.box.Write(p.box.Home+"/.bashrc", `echo 'Welcome {"kind":"hello"}'; printf '\036{ no newline'; echo noise >&2; read -r -t 0.2 _`+"\n")
	p.ca(0, "up alpha@box", "alpha@box: started")

	odd := p.box.Home + `/it's "$(odd)" %s \n/ca`
	p.Must(os.MkdirAll(strings.TrimSuffix(odd, "/ca"), 0o700))
	p.Must(os.Rename(p.box.Home+"/.local/bin/ca", odd))
	p.ca(0, "status alpha@box", "idle")
	p.Must(os.Rename(p.box.Root+"/bin/ca", p.box.Root+"/bin/gone"))
	p.ca(3, "machines", "box: ca was not found there")
	p.Must(os.Remove(odd))
	p.Must(os.Symlink(tools.CA, odd))
	p.configure(patient, "ca = '''~"+strings.TrimPrefix(odd, p.box.Home)+"'''")
	p.ca(0, "status alpha@box", "idle")
	p.configure(patient, "ca = '/no/such/ca'")
	p.ca(3, "machines", "it has no ca at /no/such/ca")

	t.Run("released", func(t *testing.T) {
		if len(tools.Releases) == 0 {
			t.Skip("needs the released ca; run scripts/test")
		}
		p.configure(patient, "ca = '"+tools.Releases[0]+"'")
		p.ca(1, "up beta@box", "its ca is too old")
	})
}

func TestALoginThatFailsIsNotRetried(t *testing.T) {
	p := standIn(t)
	hostKey, userKey := p.Read(p.box.KnownHosts), p.Read(p.box.Root+"/ssh/user.pub")
	p.Write(p.box.KnownHosts, "box "+userKey)
	p.ca(3, "machines", "its host key has changed")
	p.Write(p.box.KnownHosts, "")
	p.ca(3, "machines", "its host key is unknown", "ssh -F")

	// Only `ca machines`, on a terminal, lets ssh ask.
	screen, pane := p.Terminal(200, 30)
	screen.Line(pane, "ca machines; echo checked=$?")
	screen.See(pane, "Log in now?")
	screen.Line(pane, "y")
	screen.See(pane, "Are you sure you want to continue connecting")
	screen.Line(pane, "yes")
	screen.See(pane, "checked=0")
	p.ca(0, "up alpha@box")
	p.ca(0, "ls")

	p.Write(p.box.KnownHosts, hostKey)
	p.Write(p.box.Root+"/ssh/user.pub", "")
	p.box.Net.Cut()
	p.Until("it is refused", func() bool { return strings.Contains(p.ca(0, "ls"), "it refused the login") })
	tries := strings.Count(p.box.SSHLog(), "Connection from")
	p.ca(0, "ls", "alpha@box", "unknown", "the next try is in")
	p.ca(0, "ls --summary", "1 unknown")
	p.ca(3, "doctor", "unreachable")
	equal(p, "tries", strings.Count(p.box.SSHLog(), "Connection from"), tries)
	p.ca(1, "wait alpha@box --for stopped", "refused the login")
	p.Write(p.box.Root+"/ssh/user.pub", userKey)
	p.ca(0, "machines")
	equal(p, "ls", p.states(), "alpha@box idle")
}

func TestASilentMachineIsNeverStopped(t *testing.T) {
	p := standIn(t)
	p.ca(0, "up alpha beta@box")
	p.ca(0, "ls")
	for _, silence := range []struct{ begin, end func() }{
		{func() { p.box.Signal(syscall.SIGSTOP) }, func() { p.box.Signal(syscall.SIGCONT) }},
		{p.box.Kill, p.box.Start},
	} {
		p.configure("timeout = '1s'")
		silence.begin()
		equal(p, "ls", p.states(), "alpha@local idle, beta@box unknown")
		p.ca(1, "status beta@box", "beta@box: unknown", "cannot reach box")
		p.ca(3, "doctor", "(all agents)@box", "unreachable")
		p.ca(1, "search hello", "cannot reach box")
		p.ca(1, "send beta@box hello", "nothing was sent")
		p.ca(1, "drain --machine box", "cannot reach box")
		p.ca(5, "wait beta@box --for stopped --timeout 2s", "timed out")
		waiter := p.start("wait beta@box")
		p.Until("it waits", func() bool { return strings.Contains(waiter.Output(), "still waiting") })
		silence.end()
		p.configure(patient)
		p.ca(0, "machines")
		p.Expect(waiter.Wait(), 0, "beta@box: idle")
		equal(p, "ls", p.states(), "alpha@local idle, beta@box idle")
	}
	p.remembers("beta@box")

	// The shared connection has outlived its network.
	logins := p.logins()
	p.box.Net.Lose()
	equal(p, "ls", p.states(), "alpha@local idle, beta@box idle")
	equal(p, "whether it logged in anew", p.logins() > logins, true)
}

func TestASendWhoseLinkDrops(t *testing.T) {
	p := standIn(t)
	p.ca(0, "up alpha@box")
	waiting := p.start("send alpha@box '[gate held]' --wait")
	p.box.Await("alpha", "working")
	queued := p.start("send alpha@box second")
	p.Until("it is queued", func() bool { return strings.Contains(queued.Output(), "waiting to send") })
	p.box.Net.Cut()
	p.Expect(waiting.Wait(), 1, "the message arrived, but its reply was not seen")
	p.Expect(queued.Wait(), 1, "it is unknown whether the message arrived")
	p.Until("the far side has given up", func() bool { return len(p.box.Find("--serve-ssh")) == 0 })
	p.box.Model.Open("held")
	p.remembers("alpha@box", "[gate held]")
}

func TestAMachineThatEndsAgentsAtLogout(t *testing.T) {
	p := standIn(t)
	p.box.Write(p.box.Root+"/bin/busctl", "#!/bin/sh\nprintf 'b true\\nas 0\\nas 1 \"nobody\"\\n'\n")
	p.ca(3, "machines box", "agents end", "KillUserProcesses=no")
}

func TestSSHForwardsOnlyWhatItsArgsAsk(t *testing.T) {
	p := standIn(t)
	socket := p.Root + "/keys.sock"
	p.Start("", "ssh-agent", "-D", "-a", socket)
	p.Until("the scratch ssh-agent is up", func() bool { return exists(socket) })
	p.Set("NEAR_SENT=1", "NEAR_ASKED=1")
	config := strings.Replace(p.Read(p.box.SSHConfig), "IdentityAgent none", "IdentityAgent "+socket, 1)
	p.Write(p.box.SSHConfig, config+"ForwardAgent yes\nSendEnv NEAR_SENT\nSetEnv NEAR_SET=1\n")
	forwarded := func(name string) string {
		p.ca(0, "up "+name+"@box")
		env := proc.Environ(p.box.Agents()[name].PID)
		return fmt.Sprint(env.Get("SSH_AUTH_SOCK") != "", env.Only("NEAR_SENT", "NEAR_SET", "NEAR_ASKED"))
	}
	equal(p, "by default", forwarded("alpha"), "false []")
	p.Config(strings.Replace(p.box.Table(patient), "['-F'", "['-A', '-o', 'SendEnv=NEAR_ASKED', '-F'", 1))
	equal(p, "when asked", forwarded("beta"), "true [NEAR_ASKED=1]")
}

func TestASilentMachineListsWhatWasDoneThere(t *testing.T) {
	p := standIn(t)
	p.box.CA("up", "sent")
	p.ca(0, "up moved started@box old@box gone@box")
	p.ca(0, "send sent@box hello")
	p.ca(0, "fork sent@box forked")
	p.ca(0, "rename old@box renamed")
	p.ca(0, "stop gone@box")
	p.ca(0, "forget gone@box")
	p.Must(os.MkdirAll(p.box.Workspace("moved"), 0o700))
	p.ca(0, "move moved --to box")
	p.ca(0, "up copy")
	p.ca(0, "send copy hello --wait")
	p.ca(0, "export copy -o "+p.Root+"/copy.tar")
	p.ca(0, "import "+p.Root+"/copy.tar --name imported@box --dir "+p.box.Home)
	p.box.Kill()
	equal(p, "ls", p.states("--machine", "box"), "forked@box unknown, imported@box unknown, moved@box unknown, "+
		"renamed@box unknown, sent@box unknown, started@box unknown")
}
