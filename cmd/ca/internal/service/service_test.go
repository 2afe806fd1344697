package service

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"howett.net/plist"

	"ca/internal/environ"
)

func awkwardJobs(t *testing.T, folder string) []Job {
	t.Helper()
	self := filepath.Join(t.TempDir(), folder, "ca")
	if os.MkdirAll(filepath.Dir(self), 0o700) != nil || os.WriteFile(self, []byte("#!/bin/sh\n"), 0o700) != nil {
		t.Fatal("cannot write", self)
	}
	env := environ.List{"PATH=/My Tools/100%h:/bin", "CA_CONFIG=/a \"b\" <&>\n\\ $HOME é"}
	return []Job{{Sweep, "Sweep", []string{self, "doctor"}, env, time.Minute}, {Resume, "Resume", []string{self, "resume"}, env, 0}}
}

func TestSystemdAcceptsTheUnits(t *testing.T) {
	if _, err := exec.LookPath("systemd-analyze"); err != nil && (runtime.GOOS != "linux" || os.Getenv("CI") == "") {
		t.Skip("needs systemd-analyze")
	}
	for _, folder := range []string{"My Apps 100%h é", `it's "$HOME" \`} {
		home := t.TempDir()
		var paths []string
		for _, job := range awkwardJobs(t, folder) {
			for _, f := range (systemd{environ.List{"HOME=" + home}}).Files(job) {
				if os.MkdirAll(filepath.Dir(f.Path), 0o700) != nil || os.WriteFile(f.Path, []byte(f.Text), 0o644) != nil {
					t.Fatal("cannot write", f.Path)
				}
				paths = append(paths, f.Path)
			}
		}
		verify := func(env ...string) string {
			cmd := exec.Command("systemd-analyze", append([]string{"--user", "verify"}, paths...)...)
			cmd.Env = environ.List(env).With("HOME="+home, "XDG_RUNTIME_DIR="+home)
			out, err := cmd.CombinedOutput()
			if err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			return string(out)
		}
		if out := verify(); strings.Contains(out, "ca-") {
			t.Errorf("systemd warns: %s", out)
		}
		// At this level it prints each unit as it understood it.
		dump := verify("SYSTEMD_LOG_LEVEL=debug")
		for _, want := range append(awkwardJobs(t, folder)[0].Env, "KillMode: process") {
			if !strings.Contains(dump, want) {
				t.Errorf("systemd did not read %q", want)
			}
		}
	}
}

func TestPlistReadsBack(t *testing.T) {
	for _, job := range awkwardJobs(t, "My <Apps> & 100%") {
		var got agent
		if _, err := plist.Unmarshal([]byte(launchd{nil, "/state"}.Files(job)[0].Text), &got); err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(got.ProgramArguments, job.Argv) || got.EnvironmentVariables["CA_CONFIG"] != job.Env.Get("CA_CONFIG") ||
			!got.AbandonProcessGroup || got.RunAtLoad != (job.Name == Resume) || got.StartInterval != int(job.Every.Seconds()) {
			t.Errorf("got %+v", got)
		}
	}
}
