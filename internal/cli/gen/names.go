package gen

import (
	"fmt"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// initialisms are the words that Go's linters want in capitals.
var initialisms = strings.Fields(`ACL API ASCII CPU CSS DNS EOF GUID HTML HTTP HTTPS ID IP JSON LHS QPS RAM RHS RPC
	SLA SMTP SQL SSH TCP TLS TTL UDP UI UID UUID URI URL UTF8 VM XML XMPP XSRF XSS`)

// words splits a name at punctuation, and where a capital follows a small letter.
func words(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(r)
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// exported turns names such as block_id, MAX_SIZE and geo::Vec<float, 3> into BlockID, MaxSize and GeoVecFloat3.
// A name that is one word in capitals, such as AABB, stays so.
func exported(name string) string {
	parts := words(name)
	isShouted := name == strings.ToUpper(name) && len(parts) > 1
	for i, word := range parts {
		switch upper := strings.ToUpper(word); {
		case slices.Contains(initialisms, upper):
			parts[i] = upper
		case isShouted:
			parts[i] = capitalized(strings.ToLower(word))
		default:
			parts[i] = capitalized(word)
		}
	}
	joined := strings.Join(parts, "")
	if !token.IsExported(joined) {
		return "X" + joined
	}
	return joined
}

// standardMethods are the names that go vet allows a method only with the standard library's signature.
var standardMethods = strings.Fields(`GobDecode GobEncode MarshalJSON MarshalXML ReadByte ReadRune
	UnmarshalJSON UnmarshalXML UnreadByte UnreadRune WriteByte`)

// methodName is exported, with the suffix after a name that go vet reserves.
func methodName(source, suffix string) string {
	name := exported(source)
	if slices.Contains(standardMethods, name) {
		return name + suffix
	}
	return name
}

func capitalized(word string) string {
	letters := []rune(word)
	letters[0] = unicode.ToUpper(letters[0])
	return string(letters)
}

// unexported is exported with the first word in small letters. It returns "" for a name with no letters.
func unexported(name string) string {
	parts := words(name)
	if len(parts) == 0 {
		return ""
	}
	rest := strings.TrimPrefix(exported("X_"+afterFirst(name, parts[0])), "X")
	joined := strings.ToLower(parts[0]) + rest
	if unicode.IsDigit([]rune(joined)[0]) {
		return "x" + joined
	}
	return joined
}

func afterFirst(name, word string) string {
	_, rest, _ := strings.Cut(name, word)
	return rest
}

// usedInFile are the names that the Go file imports, that its loader uses, or that Go reserves in a package.
var usedInFile = strings.Fields("errors sync unsafe device image plugin d options images err program main init")

// usedInMethods are the names that a kernel's method needs for itself.
var usedInMethods = []string{"ks", "queue", "grid", "device", "staged"}

// paramName returns a name for parameter i that Go and the method leave free.
func paramName(source string, i int) string {
	name := unexported(source)
	switch {
	case name == "":
		return "arg" + strconv.Itoa(i)
	case token.IsKeyword(name) || types.Universe.Lookup(name) != nil || slices.Contains(usedInMethods, name):
		return name + "Arg"
	}
	return name
}

// scope is the names that are taken in one of Go's scopes, each with what it stands for.
type scope map[string]string

// claim takes a name that users will look for, so it is an error if that is taken.
func (s scope) claim(name, meaning string) error {
	if other, taken := s[name]; taken {
		return fmt.Errorf("%s and %s would both be %s in Go", other, meaning, name)
	}
	s[name] = meaning
	return nil
}

// numbered takes a name, with a number after it if need be. That tells apart fields such as n and N.
func (s scope) numbered(name string) string {
	free := name
	for n := 2; s[free] != ""; n++ {
		free = name + strconv.Itoa(n)
	}
	s[free] = free
	return free
}
