package main

import "strconv"

// replies holds RESP replies that are not yet sent. Adding one never blocks,
// so no other client can run in the middle of a command.
type replies []byte

func (r *replies) status(text string)  { r.line('+', text) }
func (r *replies) failure(text string) { r.line('-', text) }
func (r *replies) integer(n int64)     { r.number(':', n) }
func (r *replies) array(length int)    { r.number('*', int64(length)) }
func (r *replies) nullArray()          { r.number('*', -1) }
func (r *replies) nullBulk()           { r.number('$', -1) }

func (r *replies) bulk(value []byte) {
	r.number('$', int64(len(value)))
	*r = append(*r, value...)
	r.endLine()
}

func (r *replies) line(kind byte, text string) {
	*r = append(*r, kind)
	*r = append(*r, text...)
	r.endLine()
}

func (r *replies) number(kind byte, n int64) {
	*r = append(*r, kind)
	*r = strconv.AppendInt(*r, n, 10)
	r.endLine()
}

func (r *replies) endLine() { *r = append(*r, "\r\n"...) }
