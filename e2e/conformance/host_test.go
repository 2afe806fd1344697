package conformance

import (
	"fmt"
	"strings"
	"testing"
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
