package configs

import (
	"fmt"
	"strings"
	"testing"
)

func TestMachines(t *testing.T) {
	c, err := homeWith(t, map[string]string{tomlPath: "\ufeff[machines.box]\r\n[machines.Mac]\r\nssh = ' me@mac '\r\nssh_args = ['-i', '~/key']\r\nca = '~/ca'\r\ntimeout = 10\r\n"})
	if err != nil {
		t.Fatal(err)
	}
	if got, want := fmt.Sprint(c.Machines()), "[{Mac me@mac [-i "+c.Home+"/key] ~/ca 10s} {box box []  2.5s}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for text, want := range map[string]string{
		"[machines.Local]":                      "that name is taken",
		"[machines.a]\n[machines.A]":            "is given twice",
		"[machines.'a.b']":                      "give a host's full name as ssh",
		"[machines.a]\nssh = '-oProxyCommand='": "not one destination",
		"[machines.a]\nssh = 'a -p 22'":         "not one destination",
		"[machines.a]\nssh_args = ['me@a']":     "only options",
		"[machines.a]\ntimeout = 'soon'":        "1s or more",
		"[machines.a]\nshh = 'a'":               "ssh",
	} {
		if _, err := homeWith(t, map[string]string{tomlPath: text}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
