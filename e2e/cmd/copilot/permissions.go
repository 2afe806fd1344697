package main

import (
	"os"
	"slices"
)

// permissions are the process's. A session remembers allow-all, but not the variable.
type permissions struct{ all, tools bool }

const permissionsChanged = "session.permissions_changed"

func (p permissions) allowsTools() bool { return p.all || p.tools }

// footerWord does not tell of the variable.
func (p permissions) footerWord() string {
	if p.all {
		return "Allow All"
	}
	return "Manual Approval"
}

// takePermissions gives a process allow-all, by its flags or its first session.
func (c *copilot) takePermissions() {
	c.current().read(func(e event) bool {
		if e.Type == permissionsChanged {
			c.all = e.Data.AllowAll
		}
		return true
	})
	if !c.all && (slices.Contains(c.args, "--allow-all") || slices.Contains(c.args, "--yolo")) {
		c.all, c.current().owesAllowAll = true, true
	}
}

// setAllowAll is /allow-all. A session with no log yet writes nothing until its first prompt.
func (c *copilot) setAllowAll(isOn bool) {
	s := c.current()
	c.all, c.tools, s.owesAllowAll = isOn, c.tools && isOn, isOn
	if _, err := os.Stat(s.dir + "/events.jsonl"); err == nil {
		s.owesAllowAll = false
		s.emit(permissionsChanged, data{AllowAll: isOn})
	}
	c.say(map[bool]string{true: "All permissions are now enabled.", false: "All permissions have been disabled."}[isOn])
}
