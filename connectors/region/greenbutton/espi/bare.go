package espi

// Nearly all of a feed is tags that have nothing but a plain name, and numbers. The scanner reads these
// without the lexer, which takes four times as long. What is not bare is left where it is.

// The classes of bytes.
const (
	letter = 1 << iota
	digit
	sign
	blank
)

var classes = func() (of [256]uint8) {
	for class, members := range map[uint8]string{
		letter: "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", digit: "0123456789", sign: "+-.", blank: " \t\r\n",
	} {
		for _, c := range []byte(members) {
			of[c] = class
		}
	}
	return of
}()

// past returns where the bytes of some classes end that begin at a place.
func past(text []byte, at int, wanted uint8) int {
	for at < len(text) && classes[text[at]]&wanted != 0 {
		at++
	}
	return at
}

// leadingName returns the length of the plain name that a text begins with, and the place of its colon or -1.
func leadingName(text []byte) (length, colon int) {
	if len(text) == 0 || classes[text[0]] != letter {
		return 0, -1
	}
	if length = past(text, 1, letter|digit); length == len(text) || text[length] != ':' {
		return length, -1
	}
	return past(text, length+1, letter|digit), length
}

func plainName(name []byte) bool {
	length, _ := leadingName(name)
	return length > 0 && length == len(name)
}

// bareTag reads a bare tag inside the root, and the blanks before it unless they count as text.
func (s *scanner) bareTag(collect bool) (bare, starts bool) {
	at := s.input.Offset()
	if !collect {
		at = past(s.doc, at, blank)
	}
	if at+1 >= len(s.doc) || s.doc[at] != '<' || len(s.open) == 0 || len(s.open) == maxDepth {
		return false, false
	}
	if s.doc[at+1] == '/' {
		return s.bareEnd(at), false
	}
	rest := s.doc[at+1:]
	length, colon := leadingName(rest)
	if length == 0 || length == len(rest) || rest[length] != '>' {
		return false, false
	}
	s.push(rest[:length])
	s.resolve(rest[:length], colon)
	s.take(span{at, at + len("<>") + length})
	return true, true
}

// bareEnd reads the end tag of the open element, if it stands at this place.
func (s *scanner) bareEnd(at int) bool {
	name := s.open[len(s.open)-1].name
	to := at + len("</>") + len(name)
	if to > len(s.doc) || string(s.doc[at:at+2]) != "</" || s.doc[to-1] != '>' || string(s.doc[at+2:to-1]) != string(name) {
		return false
	}
	s.pop()
	s.take(span{at, to})
	return true
}

// bareText reads to the end of the element just started, if it holds one word or number.
func (s *scanner) bareText() (word []byte, ok bool) {
	if s.err != nil || s.empty {
		return nil, false
	}
	from := s.input.Offset()
	to := past(s.doc, from, letter|digit|sign)
	return s.doc[from:to], s.bareEnd(to)
}

func (s *scanner) take(tag span) {
	s.input.Move(tag.to - s.input.Offset())
	s.input.Skip()
	s.tag = tag
}
