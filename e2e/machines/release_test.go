package machines

import (
	"os"
	"testing"
)

// The first releases have no --serve-ssh, so this takes the latest.
func TestTheLastReleaseIsUnderstoodBothWays(t *testing.T) {
	if len(tools.Releases) < 2 {
		t.Skip("needs the released ca; run scripts/test")
	}
	released := tools.Releases[len(tools.Releases)-1]
	for way, ca := range map[string]struct{ near, far string }{
		"near": {released, tools.CA}, "far": {tools.CA, released},
	} {
		t.Run(way, func(t *testing.T) {
			p := standIn(t)
			p.configure(patient, "ca = '"+ca.far+"'")
			p.Must(os.MkdirAll(p.box.Home+"/web", 0o700))
			run := func(code int, text string, args ...string) {
				t.Helper()
				p.Expect(p.Run(ca.near, args...), code, text)
			}
			run(0, "agents stay", "machines")
			run(0, "alpha@box: started", "up", "alpha@box")
			run(0, "echo: hello", "send", "alpha@box", "hello", "--wait")
			run(0, "echo: hello", "log", "alpha@box")
			run(0, "alpha@box", "search", "hello")
			run(0, "alpha@box: idle", "wait", "alpha@box")
			run(0, "alpha@box: restarted", "restart", "--all", "--machine", "box")
			run(0, "beta@box", "fork", "alpha@box", "beta", "--dir", "~/web")
			run(0, "gamma@box", "rename", "beta@box", "gamma")
			run(0, p.box.Home+"/web", "move", "alpha@box", "--dir", "~/web")
			run(0, "no faults", "doctor")
			run(0, "alpha@box: drained", "drain", "alpha@box")
			run(1, "`ca --machine box resume", "up", "alpha@box")
			run(0, "alpha@box: resumed", "resume", "alpha@box")
			run(0, "drain", "events", "alpha@box")
			run(0, "alpha@box: stopped", "stop", "alpha@box")
			run(0, "", "export", "alpha@box", "-o", p.Root+"/alpha.tar")
			run(0, "forgotten", "forget", "alpha@box")
			run(0, "delta@box: imported", "import", p.Root+"/alpha.tar", "--name", "delta@box", "--dir", "~/web")
		})
	}
}
