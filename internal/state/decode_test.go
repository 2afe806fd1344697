package state

import (
	"encoding/json"
	"reflect"
	"testing"

	"ca/internal/files"
)

// What the standard library writes, and any damage to it, must read back alike.
func FuzzDecodeAgreesWithTheStandardLibrary(f *testing.F) {
	f.Add(`{"version":1,"name":"a","workspace":"/é \u003c\"","flags":["--model","x"],"running":true,"drain":{"session":"s"}}`)
	f.Add(`{"version":1,"host":{"pid":7,"start":9},"phase":"running","at":"2026-01-01T00:00:00.5+01:00","flags":{},"later":[1,{}]}`)
	f.Add(`{"version":1,"name":"a"`)
	f.Fuzz(func(t *testing.T, text string) {
		agree[Record](t, text)
		agree[Run](t, text)
	})
}

func agree[T Record | Run](t *testing.T, text string) {
	var got, want T
	err, wantErr := files.DecodeJSON([]byte(text), &got), json.Unmarshal([]byte(text), &want)
	if (err == nil) != (wantErr == nil) || err == nil && !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v, %v", got, err, want, wantErr)
	}
}
