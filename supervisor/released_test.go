package supervisor

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"

	"ca/configs"
	"ca/internal/files"
	"ca/supervisor/internal/diagnose"
)

// The command line has moved on from these names, which programs written for the first release use.
func TestTheFirstReleasesNames(t *testing.T) {
	home := t.TempDir()
	pin := home + "/.copilot/agents/alpha.sid"
	cfg, err := configs.Load([]string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "CA_COPILOT_BIN=/nonexistent", "CA_TMUX_SOCKET=" + home + "/s"})
	if err = errors.Join(err, files.Write(pin, []byte("11111111-1111-4111-8111-111111111111\n"))); err != nil {
		t.Fatal(err)
	}
	s, err := New(cfg, User{Say: func(string) {}})
	if err != nil {
		t.Fatal(err)
	}
	if all := s.Resume(t.Context(), []string{"alpha"}, false, func(Outcome) {}); len(all) != 1 || all[0].Err != nil || !strings.Contains(all[0].Result, "stopped") {
		t.Errorf("an agent that was never started: %+v", all)
	}
	if err := s.Forget(t.Context(), "alpha"); err != nil || files.Exists(pin) {
		t.Errorf("the pin was not forgotten: %v", err)
	}
	fault := diagnose.Report(diagnose.PinShared, "seen", "act")
	if text, err := json.Marshal(fault); !fault.Remains() || !fault.Noteworthy() || !strings.Contains(string(text), `"action":"act"`) {
		t.Errorf("got %s, %v", text, err)
	}
}
