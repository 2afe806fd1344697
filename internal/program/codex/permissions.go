package codex

import (
	"bytes"
	"cmp"

	"github.com/BurntSushi/toml"

	"ca/internal/files"
	"ca/internal/program/kit"
)

// confine returns the options that keep a resumed session from having full access that it is no
// longer given. Codex would go on with the permissions of the session's last turn.
func (h home) confine(id string, flags kit.Flags) []string {
	if flags.Has(allowAll, "--yolo", "-p", "--profile") || !h.hadFullAccess(id) {
		return nil
	}
	var config struct {
		Sandbox  string `toml:"sandbox_mode"`
		Approval string `toml:"approval_policy"`
	}
	// A value of another shape leaves the cautious default.
	data, _ := files.Read(string(h)+"/config.toml", 1<<20)
	_, _ = toml.Decode(files.Text(data), &config)
	// They come before the user's own options, which thus win.
	return []string{"-c", "sandbox_mode=" + cmp.Or(config.Sandbox, "workspace-write"), "-c", "approval_policy=" + cmp.Or(config.Approval, "on-request")}
}

// hadFullAccess goes by the last record of a session's settings.
func (h home) hadFullAccess(id string) (had bool) {
	const reach = 64 << 20
	type settings struct {
		Profile struct {
			Type string `json:"type"`
		} `json:"permission_profile"`
	}
	kit.LastLines(h.Path(id), reach, func(line []byte) bool {
		var l struct {
			Payload struct {
				settings
				Applied settings `json:"thread_settings"`
			} `json:"payload"`
		}
		if bytes.Contains(line, []byte(`"permission_profile":`)) {
			kit.Decode(line, &l)
		}
		profile := cmp.Or(l.Payload.Profile.Type, l.Payload.Applied.Profile.Type)
		had = profile == "disabled"
		return profile == ""
	})
	return had
}
