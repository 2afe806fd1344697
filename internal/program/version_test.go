package program

import "testing"

func TestOlder(t *testing.T) {
	ordered := []string{"1.0.9", "1.0.63-2", "1.0.63-10", "1.0.63", "1.0.102", "1.1.0"}
	for i, a := range ordered {
		for j, b := range ordered {
			if got := Older(a, b); got != (i < j) {
				t.Errorf("Older(%s, %s) is %t", a, b, got)
			}
		}
		if Older(a, "") || Older("", a) {
			t.Errorf("%s compares with a version that is not known", a)
		}
	}
}
