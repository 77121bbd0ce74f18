// Prints {file: {symbol: syntax tree}} for the files named after "--", from Go's standard parser.
package main

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"reflect"
	"strings"
)

func serializeNode(node ast.Node) string {
	var output strings.Builder
	ast.Inspect(node, func(child ast.Node) bool {
		fmt.Fprintf(&output, "%T(", child)
		if child == nil {
			return true
		}
		value := reflect.ValueOf(child).Elem()
		for i := 0; i < value.NumField(); i++ {
			switch field := value.Field(i).Interface().(type) {
			case string, token.Token, ast.ChanDir:
				fmt.Fprintf(&output, "%#v ", field)
			case token.Pos:
				if name := value.Type().Field(i).Name; name == "Ellipsis" || name == "Assign" {
					fmt.Fprint(&output, field.IsValid())
				}
			case nil:
				output.WriteString("nil ")
			}
		}
		return true
	})
	return output.String()
}

func main() {
	files := map[string]map[string]string{}
	for _, path := range os.Args[2:] {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			panic(err)
		}
		symbols := map[string]string{}
		files[path] = symbols
		for _, declaration := range file.Decls {
			switch decl := declaration.(type) {
			case *ast.FuncDecl:
				name := decl.Name.Name
				if decl.Recv != nil {
					receiver, _, _ := strings.Cut(types.ExprString(decl.Recv.List[0].Type), "[")
					name = strings.TrimPrefix(receiver, "*") + "." + name
				}
				symbols[name] += serializeNode(decl)
			case *ast.GenDecl:
				for _, spec := range decl.Specs {
					if typeSpec, ok := spec.(*ast.TypeSpec); ok {
						symbols[typeSpec.Name.Name] += serializeNode(typeSpec)
					}
				}
			}
		}
	}
	json.NewEncoder(os.Stdout).Encode(files)
}
