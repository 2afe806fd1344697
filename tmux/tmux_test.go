package tmux

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func privateServer(t *testing.T) Server {
	t.Helper()
	bin, err := exec.LookPath("tmux")
	if err != nil {
		t.Fatal("tmux is missing; scripts/test installs it")
	}
	dir, err := os.MkdirTemp("/tmp", "ca-")
	if err != nil {
		t.Fatal(err)
	}
	s := Server{bin, dir + "/socket", []string{"HOME=" + dir, "PATH=/usr/bin:/bin"}}
	t.Cleanup(func() {
		_ = exec.Command(bin, "-S", s.Socket, "kill-server").Run()
		_ = os.RemoveAll(dir)
	})
	return s
}

func TestPathsComeBackAsTheyWent(t *testing.T) {
	s := privateServer(t)
	if panes, err := s.Panes(t.Context()); err != nil || panes != nil {
		t.Fatalf("with no server: %v, %v", panes, err)
	}
	for i, name := range []string{"My Drive: #1 'é'", "#{pid} ## #[x] ##[y] #(true)", "$HOME ends;", `a\;`} {
		dir := t.TempDir() + "/" + name
		if err := os.Mkdir(dir, 0o700); err != nil {
			t.Fatal(err)
		}
		made, err := s.NewSession(t.Context(), Spawn{string(rune('a' + i)), dir, []string{"sleep", "60"}})
		if err != nil {
			t.Fatal(err)
		}
		panes, err := s.Panes(t.Context())
		if err != nil || panes[i].Path != dir || panes[i].ID != made.ID || panes[i].PID != made.PID {
			t.Errorf("%s: got %+v, %v", name, panes, err)
		}
	}
}

func TestKeyboardRefusesAHiddenCursor(t *testing.T) {
	s := privateServer(t)
	pane, err := s.NewSession(t.Context(), Spawn{"a", "/", []string{"sh", "-c", `printf ready; read -r line; printf '\033[?25lgot %s' "$line"; read -r line`}})
	if err != nil {
		t.Fatal(err)
	}
	see := func(want string) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
			if screens, _ := s.Screens(t.Context(), pane.ID); strings.Contains(screens[pane.ID].Text, want) {
				return
			} else if time.Now().After(deadline) {
				t.Fatalf("want %q in %q", want, screens[pane.ID].Text)
			}
		}
	}
	see("ready")
	keys, err := s.Keyboard(t.Context(), pane.ID)
	if err == nil {
		err = keys.Type(t.Context(), "#{pid}; 'x'", "Enter")
	}
	if err != nil {
		t.Fatal(err)
	}
	see("got #{pid}; 'x'")
	if err := keys.Type(t.Context(), "yes", "Enter"); !errors.Is(err, ErrRefused) {
		t.Errorf("got %v", err)
	}
}

func TestTooOld(t *testing.T) {
	for version, want := range map[string]bool{"2.9a": true, "3.0a": true, "3.1c": false, "3.2a": false, "3.10": false, "next-3.7": false, "": false} {
		if TooOld(version) != want {
			t.Errorf("%q: want %t", version, want)
		}
	}
}

func TestCannotAttach(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"3.6a", "3.5a"}: true, {"next-3.7", "3.3a"}: true, {"3.5a", "3.3a"}: false, {"3.7", "3.6"}: false, {"3.5a", "3.6a"}: false,
	} {
		if CannotAttach(pair[0], pair[1]) != want {
			t.Errorf("client and server %q: want %t", pair, want)
		}
	}
}

func TestManyScreensStayUnderTheLimitOnArguments(t *testing.T) {
	s := privateServer(t)
	pane, err := s.NewSession(t.Context(), Spawn{"a", "/", []string{"sleep", "60"}})
	if err != nil {
		t.Fatal(err)
	}
	// This stands for tmux 3.7, whatever version is installed.
	strict := filepath.Dir(s.Socket) + "/strict"
	script := fmt.Sprintf("#!/bin/sh\n[ $# -le 1000 ] || { echo command too long >&2; exit 1; }\nexec %q \"$@\"\n", s.Bin)
	if err := os.WriteFile(strict, []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	s.Bin = strict
	if screens, err := s.Screens(t.Context(), slices.Repeat([]string{pane.ID}, 1000)...); err != nil || len(screens) != 1 {
		t.Errorf("got %d screens, %v", len(screens), err)
	}
}
