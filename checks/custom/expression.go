package custom

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/ext"
	"cel.dev/cel-go/interpreter"
)

const (
	variable = "object"
	// costLimit is that of one expression of a ValidatingAdmissionPolicy.
	costLimit = 1_000_000
)

var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.Variable(variable, cel.DynType),
		cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), cel.DefaultUTCTimeZone(true),
		ext.Strings(), ext.Lists(), ext.Sets(), ext.TwoVarComprehensions(),
		cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals()),
	)
})

type expression struct {
	program cel.Program
	// words are the field names and strings that the admin wrote, which an error may repeat.
	words []string
	// members are the top-level members that it reads, unless it may read any.
	members  []string
	readsAll bool
}

func compile(source string) (*expression, error) {
	env, err := environment()
	if err != nil {
		return nil, err
	}
	checked, issues := env.Compile(source)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, fmt.Errorf("%s (at %d:%d of the expression)", first.Message, first.Location.Line(), first.Location.Column()+1)
	}
	// A field of the object has no type until it is read, so evaluate checks again.
	if gives := checked.OutputType(); !gives.IsExactType(cel.BoolType) && !gives.IsExactType(cel.DynType) {
		return nil, fmt.Errorf("must give a bool, not %s", gives)
	}
	e := &expression{}
	e.survey(ast.NavigateAST(checked.NativeRep()))
	e.program, err = env.Program(checked, cel.CostLimit(costLimit), cel.EvalOptions(cel.OptOptimize))
	return e, err
}

func (e *expression) survey(root ast.NavigableExpr) {
	for _, node := range ast.MatchDescendants(root, ast.AllMatcher()) {
		if word, is := wordOf(node); is {
			e.words = append(e.words, word)
		}
		if node.Kind() == ast.IdentKind && strings.TrimPrefix(node.AsIdent(), ".") == variable {
			member, known := memberOf(node)
			e.members, e.readsAll = append(e.members, member), e.readsAll || !known
		}
	}
}

func wordOf(node ast.Expr) (string, bool) {
	switch node.Kind() {
	case ast.SelectKind:
		return node.AsSelect().FieldName(), true
	case ast.LiteralKind:
		text, isString := node.AsLiteral().Value().(string)
		return text, isString
	}
	return "", false
}

// memberOf returns x where the variable stands in object.x or object.?x.
func memberOf(variable ast.NavigableExpr) (string, bool) {
	parent, exists := variable.Parent()
	switch {
	case !exists:
	case parent.Kind() == ast.SelectKind:
		return wordOf(parent)
	case parent.Kind() == ast.CallKind && parent.AsCall().FunctionName() == operators.OptSelect:
		return wordOf(parent.AsCall().Args()[1])
	}
	return "", false
}

func (e *expression) reads(member string) bool {
	return e.readsAll || slices.Contains(e.members, member)
}

// outcome is zero for a valid object.
type outcome struct {
	violated bool
	failure  string
}

func (e *expression) evaluate(object map[string]any) outcome {
	result, _, err := e.program.Eval(map[string]any{variable: object})
	if err != nil {
		return outcome{failure: e.explain(err)}
	}
	valid, isBool := result.Value().(bool)
	if !isBool {
		return outcome{failure: "it gave " + result.Type().TypeName() + ", not a bool"}
	}
	return outcome{violated: !valid}
}

// harmless matches the part of an error that names its kind.
var harmless = regexp.MustCompile(`^(no such overload|no such key|index out of (bounds|range)|(division|modulus) by zero|(unsigned )?integer overflow|type conversion error|optional\.none\(\) dereference)`)

// explain never passes on CEL's own message, which may quote a value of the object, such as a password.
func (e *expression) explain(err error) string {
	if cancelled, is := errors.AsType[interpreter.EvalCancelledError](err); is && cancelled.Cause == interpreter.CostLimitExceeded {
		return "it exceeds the cost limit; simplify it"
	}
	if key, is := strings.CutPrefix(err.Error(), "no such key: "); is && slices.Contains(e.words, key) {
		return fmt.Sprintf("no such key: %s; guard the field with has() or .?", key)
	}
	if kind := harmless.FindString(err.Error()); kind != "" {
		return kind + "; correct the expression or the object"
	}
	return "a value does not suit what is done with it; correct the expression or the object"
}
