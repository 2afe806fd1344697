package testbed

import (
	"fmt"
	"os"

	"ca/e2e/internal/model"
)

// Install puts a program on the bed's PATH, and sets it up to run offline, with the bed's
// model and no account.
func (b *Bed) Install(p Program) {
	b.T.Helper()
	b.Must(os.Symlink(p.Bin, b.Root+"/bin/"+p.Kind))
	switch p.Kind {
	case "copilot":
		b.Set(append(model.Env(b.modelURL), "COPILOT_ALLOW_ALL=true")...)
		if p.Real {
			b.Set(p.Unpacked()...)
		}
	case "claude":
		// As root, it otherwise refuses to skip permissions.
		b.Set(append(model.ClaudeEnv(b.modelURL), "IS_SANDBOX=1", "CLAUDE_CODE_TMPDIR="+b.Root)...)
		b.Write(b.Home+"/.claude.json", fmt.Sprintf(`{"hasCompletedOnboarding":true,"hasSeenAutoDefaultNudge":true,`+
			`"customApiKeyResponses":{"approved":[%q],"rejected":[]},"projects":{%q:{"hasTrustDialogAccepted":true}}}`, model.Key[len(model.Key)-20:], b.Home))
		b.Write(b.Home+"/.claude/settings.json", `{"permissions":{"defaultMode":"default"},"skipDangerousModePermissionPrompt":true}`)
	case "codex":
		b.Set("MODEL_KEY=" + model.Key)
		b.Write(b.Home+"/.codex/config.toml", model.CodexConfig(b.modelURL))
		b.Write(b.Home+"/.codex/app-server-daemon/settings.json", `{"updater":{"autoUpdateEnabled":false}}`)
	}
}

// Asking sets the bed up so that nothing allows anything yet, and returns it. Every folder in HOME is trusted.
func (b *Bed) Asking() *Bed {
	b.Env = b.Env.Without("COPILOT_ALLOW_ALL")
	if b.Program.Kind == "copilot" {
		b.Write(b.Home+"/.copilot/config.json", fmt.Sprintf(`{"trustedFolders":[%q]}`, b.Home))
	}
	return b
}
