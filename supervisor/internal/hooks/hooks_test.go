package hooks

import (
	"os"
	"testing"
	"time"

	"ca/configs"
	"ca/internal/files"
	"ca/internal/journal"
)

func TestSlowHookIsEndedAndJournalled(t *testing.T) {
	home := t.TempDir()
	if err := files.Write(home+"/.config/ca/config.toml", []byte("hooks.on_idle = 'sleep 600'")); err != nil {
		t.Fatal(err)
	}
	cfg, err := configs.Load([]string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "CA_EVENT=on_idle", "CA_AGENT=a"})
	if err != nil {
		t.Fatal(err)
	}
	Run(cfg, 50*time.Millisecond)
	got, r := "", journal.In(cfg.StateDir).Reader()
	defer r.Close()
	if r.Next(func(e journal.Entry) { got += e.Evidence }); got != "on_idle was killed after 50ms" {
		t.Errorf("got %q", got)
	}
}
