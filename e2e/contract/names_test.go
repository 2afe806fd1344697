package contract

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

var publicPackages = []string{"ca/configs", "ca/resolver", "ca/supervisor", "ca/tmux"}

// valueTypes are declared in internal packages, but reach an outside program
// through a released function, so their fields and methods are released too.
var valueTypes = []string{"Finding", "Fix", "Entry", "Other", "Checkup", "Damage"}

func TestExportedNames(t *testing.T) {
	t.Parallel()
	load := compiledPackages(t)
	var l lister
	for _, path := range publicPackages {
		pkg, err := load.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				l.addObject(path+"."+name, object)
			}
		}
	}
	keeps(t, "names.txt", l.lines)
}

func compiledPackages(t *testing.T) types.Importer {
	out, err := exec.Command("go", append([]string{"list", "-export", "-deps", "-f", "{{.ImportPath}}={{.Export}}"}, publicPackages...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	exports := map[string]string{}
	for line := range strings.Lines(string(out)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), "=")
		exports[path] = file
	}
	return importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
}

// lister describes names without saying where each type is declared, since an
// alias may move one without any caller noticing.
type lister struct {
	lines, expanded []string
}

func (l *lister) addObject(name string, object types.Object) {
	switch object := object.(type) {
	case *types.TypeName:
		// This makes a value type the one of that name that a public package offers.
		l.describe(object.Type())
		l.addType(name, object.Type())
	case *types.Const:
		l.lines = append(l.lines, fmt.Sprint("const ", name, " = ", object.Val()))
	default:
		l.lines = append(l.lines, name+" "+l.describe(object.Type()))
	}
}

func (l *lister) addType(name string, t types.Type) {
	if fields, isStruct := t.Underlying().(*types.Struct); isStruct {
		for field := range fields.Fields() {
			if field.Exported() {
				l.addObject(name+"."+field.Name(), field)
			}
		}
	} else {
		l.lines = append(l.lines, "type "+name+" "+l.describe(t.Underlying()))
	}
	for method := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if method.Obj().Exported() {
			l.addObject(name+"."+method.Obj().Name(), method.Obj())
		}
	}
}

func (l *lister) describe(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		if basic, isEnum := t.Underlying().(*types.Basic); isEnum && strings.Contains(t.Obj().Pkg().Path(), "internal/") {
			return "named " + basic.Name()
		}
		name := t.Obj().Name()
		if slices.Contains(valueTypes, name) && !slices.Contains(l.expanded, name) {
			l.expanded = append(l.expanded, name)
			l.addType(name, t)
		}
		return name
	case *types.Pointer:
		return "*" + l.describe(t.Elem())
	case *types.Slice:
		return "[]" + l.describe(t.Elem())
	case *types.Signature:
		text := "func(" + l.describe(t.Params())
		if t.Variadic() {
			text += "..."
		}
		return text + ") (" + l.describe(t.Results()) + ")"
	case *types.Tuple:
		var parts []string
		for v := range t.Variables() {
			parts = append(parts, l.describe(v.Type()))
		}
		return strings.Join(parts, ", ")
	default:
		return t.String()
	}
}
