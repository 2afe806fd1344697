package files

import "github.com/segmentio/encoding/json"

// DecodeJSON reads JSON as the standard library does, but faster. A
// listing decodes several of ca's own files for each agent.
func DecodeJSON[Pointer any](data []byte, value Pointer) error { return json.Unmarshal(data, value) }
