package conformance

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"ca/e2e/internal/testbed"
)

func TestOnIdleFiresOnceATurn(t *testing.T) {
	each(t, func(b bed) {
		// Hooks run side by side, so their order is not checked.
		b.Config("allow_all = true\n[hooks]\non_idle = 'echo \"$CA_REASON:$CA_TEXT\" >>~/idle'\n")
		b.ca(0, "up alpha")
		b.ca(0, "send alpha '[gate slow]'")
		b.Await("alpha", "working")
		b.Model.Open("slow")
		for _, prompt := range []string{"one", "'[fail]'", "two"} {
			b.ca(0, "send alpha "+prompt)
		}
		b.ca(0, "send alpha last --wait")
		b.ca(0, "stop alpha")
		b.Eventually(func() error {
			told := b.Read(b.Home + "/idle")
			for text, times := range map[string]int{
				"done:": 4, "error:": 1, "interrupted:": 0,
				"done:echo: one\n": 1, "done:echo: two\n": 1, "done:echo: last\n": 1, "the model refused": 1,
			} {
				if strings.Count(told, text) != times {
					return fmt.Errorf("on_idle should have been told %q %d times:\n%s", text, times, told)
				}
			}
			return nil
		})
	})
}

func TestASignalAfterAKeyIsNoExit(t *testing.T) {
	each(t, func(b bed) {
		b.Set("CA_NO_SUBREAPER=1")
		b.ca(0, "up alpha")
		b.ca(0, "send alpha first --wait")
		before := b.Await("alpha", "idle")
		b.Type("alpha", "my draft")
		b.See("alpha", "my draft")
		if b.Program.Name == "1.0.63" {
			// It leaves no record of why it ended, so its host has to see it go on after the key.
			time.Sleep(3 * time.Second)
		}
		b.Must(syscall.Kill(before.PID, syscall.SIGTERM))
		b.await("alpha", "it is back", func(a testbed.Agent) bool {
			return a.State == "idle" && a.PID != before.PID && a.Session == before.Session
		})
		b.enter("alpha", "/exit")
		b.See("alpha", "has exited")
	})
}

func TestASendGoesToThePinAndNotToARetypedSession(t *testing.T) {
	each(t, func(b bed) {
		b.ca(0, "up alpha")
		b.ca(0, "send alpha old --wait")
		old := b.Await("alpha", "idle")
		b.ca(0, "new alpha")
		b.ca(0, "send alpha current --wait")
		b.Tmux("kill-server")
		b.Until("it is gone", func() bool { return len(b.working())+len(b.Find("__host")) == 0 })
		line := slices.Concat([]string{b.Program.Kind}, b.resume, []string{old.Session})
		pane := b.Shell("alpha", old.Workspace)
		b.Line(pane, strings.Join(line, " "))
		// Asking ca whether it is up would leave a view of the program, which a real reboot does not.
		b.See(pane, "echo: old")
		b.ca(0, "send alpha later --wait")
		b.remembers("alpha", "current", "later")
	})
}

func TestCtrlCTwiceIsAnExit(t *testing.T) {
	each(t, func(b bed) {
		b.ca(0, "up alpha")
		b.ca(0, "send alpha first --wait")
		before := b.Await("alpha", "idle")
		b.Until("it has ended", func() bool {
			b.Keys("alpha", "C-c")
			time.Sleep(200 * time.Millisecond)
			return syscall.Kill(before.PID, 0) != nil
		})
		b.See("alpha", "has exited")
	})
}
