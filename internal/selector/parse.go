package selector

import (
	"errors"
	"fmt"
	"slices"
	"unicode/utf16"
	"unicode/utf8"
)

// maxNesting limits parentheses and unary operators inside one another.
const maxNesting = 100

// functions are the ones that ActiveMQ adds to JMS.
var functions = []string{"INLIST", "MAKELIST", "REGEX", "REPLACE", "SPLIT"}

var relations = map[string]relation{"<": less, "<=": less | same, ">": greater, ">=": greater | same}

// parser descends through the levels of precedence, from or down to primary. Its first error
// sticks: from then on it sees only the end of the text, and so it unwinds.
type parser struct {
	lexer   lexer
	token   token
	convert bool
	depth   int
	err     error
}

func parse(text string, convert bool) (*expr, error) {
	p := parser{lexer: newLexer(text), convert: convert}
	p.advance()
	e := p.or()
	if p.token.symbol != symbolEnd {
		p.unexpected("an operator")
	}
	p.condition(e)
	return e, p.err
}

func (p *parser) fail(format string, args ...any) {
	if p.err == nil {
		position := utf8.RuneCountInString(p.lexer.text[:p.token.offset]) + 1
		p.err = fmt.Errorf("at character %d: %w", position, fmt.Errorf(format, args...))
	}
	p.token = token{symbol: symbolEnd}
}

func (p *parser) unexpected(want string) {
	if p.token.symbol == symbolEnd {
		p.fail("expected %s, found the end", want)
	}
	p.fail("expected %s, found %.40q", want, p.token.text)
}

// advance moves on, and returns the token that it leaves.
func (p *parser) advance() token {
	left := p.token
	if p.err == nil {
		var err error
		if p.token, err = p.lexer.next(); err != nil {
			p.fail("%w", err)
		}
	}
	return left
}

func (p *parser) accept(symbol string) bool {
	found := p.token.symbol == symbol
	if found {
		p.advance()
	}
	return found
}

func (p *parser) expect(symbol string) token {
	if p.token.symbol != symbol {
		p.unexpected(symbol)
	}
	return p.advance()
}

// condition checks that e can be true or false.
func (p *parser) condition(e *expr) *expr {
	if e.isProperty() {
		e.test(truth{})
	} else if !e.isBoolean() {
		p.fail("expected a condition, found a number or a string")
	}
	return e
}

func (p *parser) or() *expr {
	e := p.and()
	for p.accept("OR") {
		p.condition(e).test(&logic{or: true, right: p.condition(p.and())})
	}
	return e
}

func (p *parser) and() *expr {
	e := p.equality()
	for p.accept("AND") {
		p.condition(e).test(&logic{right: p.condition(p.equality())})
	}
	return e
}

func (p *parser) equality() *expr {
	e := p.comparison()
	for {
		right := &expr{}
		var negated bool
		switch p.token.symbol {
		case "=", "<>":
			negated = p.advance().symbol == "<>"
			right = p.comparison()
			p.checkEquatable(e, right)
		case "IS":
			p.advance()
			negated = p.accept("NOT")
			p.expect("NULL")
		default:
			return e
		}
		e.test(equality{comparison{same, p.convert, right}})
		if negated {
			e.test(not{})
		}
	}
}

func (p *parser) checkEquatable(l, r *expr) {
	switch {
	case l.isConstant() && l.constant.kind == kindNull, r.isConstant() && r.constant.kind == kindNull:
		p.fail("NULL cannot be compared: use IS NULL")
	case l.isConstant() && r.isConstant() && l.isBoolean() && !r.isBoolean():
		p.fail("a boolean cannot be compared with a number or a string")
	}
}

// ordered checks that e can be less or greater than something.
func (p *parser) ordered(e *expr) *expr {
	if e.isBoolean() || e.isConstant() && !e.constant.kind.number() {
		p.fail("only numbers and identifiers can be compared by size")
	}
	return e
}

func (p *parser) bound(r relation) comparison {
	return comparison{r, p.convert, p.ordered(p.sum())}
}

func (p *parser) comparison() *expr {
	e := p.sum()
	for {
		if r, ok := relations[p.token.symbol]; ok {
			p.advance()
			p.ordered(e).test(p.bound(r))
			continue
		}
		negated := p.accept("NOT")
		switch {
		case p.accept("BETWEEN"):
			p.ordered(e).test(p.between(negated))
			continue
		case p.accept("LIKE"):
			e.test(p.like())
		case p.accept("IN"):
			if !e.isProperty() {
				p.fail("IN needs an identifier on its left")
			}
			e.test(p.list())
		case negated:
			p.unexpected("BETWEEN, LIKE or IN")
		default:
			return e
		}
		if negated {
			e.test(not{})
		}
	}
}

func (p *parser) between(negated bool) *between {
	low, high := greater|same, less|same
	if negated {
		low, high = less, greater
	}
	b := &between{or: negated, low: p.bound(low)}
	p.expect("AND")
	b.high = p.bound(high)
	return b
}

func (p *parser) like() like {
	pattern, escape := p.expect(symbolString).literal.s, noEscape
	if p.accept("ESCAPE") {
		runes := []rune(p.expect(symbolString).literal.s)
		if len(runes) != 1 || utf16.RuneLen(runes[0]) != 1 {
			p.fail("ESCAPE takes one character")
			return nil
		}
		escape = runes[0]
	}
	return newLike(pattern, escape)
}

func (p *parser) list() in {
	list := in{}
	p.expect("(")
	for more := true; more; more = p.accept(",") {
		list[p.expect(symbolString).literal.s] = true
	}
	p.expect(")")
	return list
}

func (p *parser) sum() *expr     { return p.arithmetic(p.product, "+", "-") }
func (p *parser) product() *expr { return p.arithmetic(p.unary, "*", "/", "%") }

func (p *parser) arithmetic(operand func() *expr, ops ...string) *expr {
	e := operand()
	for slices.Contains(ops, p.token.symbol) {
		op := p.token.symbol
		a := &arithmetic{op: op[0]}
		for p.accept(op) {
			a.terms = append(a.terms, operand())
		}
		e.compute(a)
	}
	return e
}

// nested parses one level further in.
func (p *parser) nested(inner func() *expr) *expr {
	if p.depth++; p.depth > maxNesting {
		p.fail("nested deeper than the limit of %d", maxNesting)
	}
	e := inner()
	p.depth--
	return e
}

func (p *parser) unary() *expr {
	switch {
	case p.accept("+"):
		return p.nested(p.unary)
	case p.accept("-"):
		e := p.nested(p.unary)
		e.compute(negate{})
		return e
	case p.accept("NOT"):
		e := p.condition(p.nested(p.unary))
		e.test(not{})
		return e
	default:
		return p.primary()
	}
}

func (p *parser) primary() *expr {
	switch p.token.symbol {
	case "(":
		p.advance()
		e := p.nested(p.or)
		p.expect(")")
		return e
	case symbolNumber, symbolString, "NULL":
		return &expr{constant: p.advance().literal}
	case "TRUE", "FALSE":
		return &expr{constant: boolean(p.advance().symbol == "TRUE")}
	case symbolIdentifier:
		name := p.advance().text
		switch {
		case p.token.symbol != "(":
			return &expr{property: name}
		case slices.Contains(functions, name):
			p.fail("the function %s: %w", name, errors.ErrUnsupported)
		default:
			p.fail("there is no function %.40q", name)
		}
	case "XPATH", "XQUERY":
		p.fail("%s: %w", p.token.symbol, errors.ErrUnsupported)
	default:
		p.unexpected("an identifier or a literal")
	}
	return &expr{}
}
