// Package environ treats a process environment as a value.
package environ

import (
	"slices"
	"strings"
)

// List is an environment: KEY=value entries.
type List []string

// Name returns an entry's key.
func Name(entry string) string {
	key, _, _ := strings.Cut(entry, "=")
	return key
}

// Lookup returns the last value given for key, and whether there is one.
func (l List) Lookup(key string) (value string, isSet bool) {
	for _, entry := range slices.Backward(l) {
		if k, value, isSet := strings.Cut(entry, "="); k == key {
			return value, isSet
		}
	}
	return "", false
}

// Get returns the last value given for key, or "".
func (l List) Get(key string) string {
	value, _ := l.Lookup(key)
	return value
}

// Without returns a copy that lacks the keys.
func (l List) Without(keys ...string) List {
	return slices.DeleteFunc(slices.Clone(l), func(entry string) bool { return slices.Contains(keys, Name(entry)) })
}

// Only returns the entries for the keys.
func (l List) Only(keys ...string) List {
	var kept List
	for _, key := range keys {
		if value := l.Get(key); value != "" {
			kept = append(kept, key+"="+value)
		}
	}
	return kept
}

// With returns a copy in which the entries replace any of the same key.
func (l List) With(entries ...string) List {
	all := slices.Concat(l, entries)
	seen := make(map[string]bool, len(all))
	var kept List
	for _, entry := range slices.Backward(all) {
		if key := Name(entry); !seen[key] {
			seen[key], kept = true, append(kept, entry)
		}
	}
	slices.Reverse(kept)
	return kept
}
