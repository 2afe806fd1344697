package doctor

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"time"

	"ca/internal/api"
	"ca/internal/environ"
	"ca/internal/files"
	"ca/supervisor/internal/diagnose"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/launch"
)

// Describe checks what this machine needs in order to keep agents. It leaves the name and
// ca's version to the caller.
func (d *Doctor) Describe(ctx context.Context) (info api.MachineInfo, _ error) {
	info = api.MachineInfo{Reachable: true, Programs: map[string]string{}, Problems: []string{}}
	info.Platform = api.OrNull(runtime.GOOS + "/" + runtime.GOARCH)
	info.Identity, _ = d.Identify(ctx)
	version, err := d.Tmux.Version(ctx)
	info.Tmux = api.OrNull(version)
	if err != nil {
		info.Problems = append(info.Problems, err.Error())
	}
	for _, f := range diagnose.TmuxVersions(version, "") {
		info.Problems = append(info.Problems, f.Evidence+"; "+f.Action)
	}
	env := fleet.Unmarked(d.Env())
	usual, _ := d.Config.ProgramOf("")
	for _, home := range d.Homes(nil) {
		switch bin, err := launch.FindExecutable(home.Program, d.Config.AgentOf("", home.Kind), "", env, false); {
		case err == nil:
			info.Programs[string(home.Kind)] = d.launcher.Executables.VersionOf(ctx, home.Program, bin, env, launch.VersionTime)
		case home.Kind == usual:
			info.Problems = append(info.Problems, err.Error())
		}
	}
	outlasts := !killsAtLogout(ctx, env)
	info.OutlastsLogout = &outlasts
	if !outlasts {
		info.Problems = append(info.Problems, "systemd ends all that a login has started when it ends, agents included; "+
			"set KillUserProcesses=no in /etc/systemd/logind.conf, "+
			"run `sudo systemctl restart systemd-logind`, and `loginctl enable-linger`")
	}
	return info, ctx.Err()
}

// killsAtLogout asks systemd's login manager, if there is one. Lingering does not help, since
// the tmux server is in the scope of the login that started it.
func killsAtLogout(ctx context.Context, env environ.List) bool {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	bin, _ := files.Executable("busctl", env.Get("PATH"))
	cmd := exec.CommandContext(ctx, bin, "get-property", "org.freedesktop.login1", "/org/freedesktop/login1",
		"org.freedesktop.login1.Manager", "KillUserProcesses", "KillOnlyUsers", "KillExcludeUsers")
	cmd.Env = env
	out, err := cmd.Output()
	answers := strings.Split(string(out), "\n")
	if err != nil || len(answers) < 3 {
		return false
	}
	user := strconv.Quote(cmp.Or(env.Get("USER"), env.Get("LOGNAME")))
	switch {
	case strings.Contains(answers[2], user) || answers[2] == "as 0" && os.Getuid() == 0:
		return false
	case answers[1] != "as 0":
		return strings.Contains(answers[1], user)
	}
	return answers[0] == "b true"
}
