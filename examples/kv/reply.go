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
	*r = append(append(*r, value...), "\r\n"...)
}

func (r *replies) line(kind byte, text string) {
	*r = append(append(append(*r, kind), text...), "\r\n"...)
}

func (r *replies) number(kind byte, n int64) {
	*r = append(strconv.AppendInt(append(*r, kind), n, 10), "\r\n"...)
}
