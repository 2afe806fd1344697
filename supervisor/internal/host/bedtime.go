package host

import (
	"time"

	"ca/configs"
	"ca/internal/api"
	"ca/internal/files"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/policy"
)

// bedtime decides when to try to put an idle agent to sleep. The host only proposes
// that: a helper takes it through the gate, like any other end of a program.
type bedtime struct {
	// after is the agent's sleep_after, as read from the config that had the stamp.
	after   time.Duration
	stamp   files.Stamp
	wasRead bool
	// usedAt is when the agent was last busy or typed into, and triedAt is the last try.
	usedAt, triedAt time.Time
}

// isDue counts a try if it returns true. Something may keep an agent awake all night,
// so tries are spaced out.
func (b *bedtime) isDue(now time.Time) bool {
	pause := min(max(b.after/4, time.Second), 10*time.Minute)
	if b.after == 0 || now.Sub(b.usedAt) < b.after || now.Sub(b.triedAt) < pause {
		return false
	}
	b.triedAt = now
	return true
}

func (r *run) considerSleep(now time.Time) {
	b, verdict := &r.bedtime, r.stack.Verdict
	if verdict.State != api.Idle || b.usedAt.Before(r.began) || r.keys.last.After(b.usedAt) || len(verdict.Against(policy.Sleep)) > 0 {
		b.usedAt = now
		return
	}
	if stamp, _ := files.StampOf(r.Config); stamp != b.stamp || !b.wasRead {
		b.after, b.stamp, b.wasRead = 0, stamp, true
		cfg, err := configs.Load(r.helperEnv())
		if r.swallow("reading sleep_after", err); err == nil {
			b.after = cfg.Agent(r.Agent).SleepAfter
		}
	}
	if b.isDue(now) {
		_, err := fleet.StartHelper(r.Self, r.helperEnv(), fleet.SleepMode, r.Agent)
		r.swallow("trying to sleep", err)
	}
}
