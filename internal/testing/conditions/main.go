// Command conditions keeps side effects out of the headers of if and switch statements.
// make lint runs it.
//
// The init statement of an if or a switch may only declare variables. A reader takes
// that line for a test, and misses anything else that it does:
//
//	if err := f(); err != nil {    // allowed
//	if mu.Unlock(); err != nil {   // reported: write the call, then the test
//
// golangci-lint can't do this job. gocritic's initClause passes assignments and type
// switches, and no rule there sees files for another architecture. This reads every Go file.
//
// Usage:
//
//	go run ./internal/testing/conditions FOLDER...
package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

func main() { os.Exit(run(os.Args[1:], os.Stderr)) }

// run returns the exit status: 1 if there is a finding, and 2 if the files can't be checked.
func run(folders []string, out io.Writer) int {
	findings, err := checkFolders(folders)
	for _, position := range findings {
		_, _ = fmt.Fprintf(out, "%v: side effect in a condition: move this statement to a line of its own\n", position)
	}
	switch {
	case err != nil:
		_, _ = fmt.Fprintln(out, "conditions:", err)
		return 2
	case len(findings) > 0:
		return 1
	}
	return 0
}

// checkFolders checks every Go file under the folders. Like the go command, it skips hidden subfolders.
func checkFolders(folders []string) (findings []token.Position, err error) {
	files := 0
	for _, folder := range folders {
		err := filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.IsDir() && path != folder && strings.HasPrefix(entry.Name(), "."):
				return filepath.SkipDir
			case entry.IsDir() || filepath.Ext(path) != ".go":
				return nil
			}
			files++
			found, err := checkFile(path)
			findings = append(findings, found...)
			return err
		})
		if err != nil {
			return findings, err
		}
	}
	if files == 0 {
		return nil, fmt.Errorf("there is no Go file in %q", folders)
	}
	return findings, nil
}

func checkFile(path string) (findings []token.Position, err error) {
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, path, nil, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	for node := range ast.Preorder(file) {
		if init := initOf(node); init != nil && !isDeclaration(init) {
			findings = append(findings, positions.Position(init.Pos()))
		}
	}
	return findings, nil
}

// initOf returns the init statement of an if or a switch, or nil.
func initOf(node ast.Node) ast.Stmt {
	switch node := node.(type) {
	case *ast.IfStmt:
		return node.Init
	case *ast.SwitchStmt:
		return node.Init
	case *ast.TypeSwitchStmt:
		return node.Init
	}
	return nil
}

func isDeclaration(statement ast.Stmt) bool {
	assignment, ok := statement.(*ast.AssignStmt)
	return ok && assignment.Tok == token.DEFINE
}
