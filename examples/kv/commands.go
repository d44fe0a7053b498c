package main

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"
)

// A refusal is the error reply to one command. The connection carries on.
type refusal string

func (r refusal) Error() string { return string(r) }

const (
	errSyntax     refusal = "ERR syntax error"
	errNotInteger refusal = "ERR value is not an integer or out of range"
	errOverflow   refusal = "ERR increment or decrement would overflow"
	errExpiry     refusal = "ERR invalid expire time in 'set' command"
	errTimeout    refusal = "ERR timeout is negative, not a number or out of range"
	errWrongType  refusal = "WRONGTYPE Operation against a key holding the wrong kind of value"
)

// errHTTP ends a connection before the body of its request can run as commands,
// since any web page can make a browser post to this port.
var errHTTP = errors.New("the client speaks HTTP")

// commands gives each handler and how many arguments may follow its name.
// Only BLPOP ever blocks, which makes every other command atomic.
var commands = map[string]struct {
	run      func(c *client, args [][]byte) error
	min, max int
}{
	"ping":  {(*client).ping, 0, 1},
	"get":   {(*client).get, 1, 1},
	"set":   {(*client).set, 2, maxArgs},
	"del":   {(*client).del, 1, maxArgs},
	"incr":  {(*client).incr, 1, 1},
	"lpush": {(*client).lpush, 2, maxArgs},
	"blpop": {(*client).blpop, 2, maxArgs},
}

// execute runs one request. Any error but a refusal ends the connection.
func (c *client) execute(request [][]byte) error {
	name := lower(request[0])
	args := request[1:]
	command, ok := commands[string(name)]
	if !ok {
		if string(name) == "post" || string(name) == "host:" {
			return errHTTP
		}
		return refusal(fmt.Sprintf("ERR unknown command %.64q", name))
	}
	if len(args) < command.min || len(args) > command.max {
		return refusal(fmt.Sprintf("ERR wrong number of arguments for '%s' command", name))
	}
	return command.run(c, args)
}

// PING [message]
func (c *client) ping(args [][]byte) error {
	if len(args) == 0 {
		c.out.status("PONG")
	} else {
		c.out.bulk(args[0])
	}
	return nil
}

// GET key
func (c *client) get(args [][]byte) error {
	switch e := c.db.lookup(args[0]); {
	case e == nil:
		c.out.nullBulk()
	case e.isList():
		return errWrongType
	default:
		c.out.bulk(e.value)
	}
	return nil
}

// SET key value [EX seconds | PX milliseconds]
func (c *client) set(args [][]byte) error {
	lifetime, err := parseLifetime(args[2:])
	if err != nil {
		return err
	}
	c.db.set(args[0], bytes.Clone(args[1]), lifetime)
	c.out.status("OK")
	return nil
}

// DEL key [key ...]
func (c *client) del(keys [][]byte) error {
	var removed int64
	for _, key := range keys {
		if e := c.db.lookup(key); e != nil {
			c.db.remove(e)
			removed++
		}
	}
	c.out.integer(removed)
	return nil
}

// INCR key
func (c *client) incr(args [][]byte) error {
	e := c.db.lookup(args[0])
	if e == nil {
		e = c.db.set(args[0], []byte("0"), 0)
	}
	n, ok := parseInt(e.value)
	switch {
	case e.isList():
		return errWrongType
	case !ok:
		return errNotInteger
	case n == math.MaxInt64:
		return errOverflow
	}
	e.value = strconv.AppendInt(e.value[:0], n+1, 10)
	c.out.integer(n + 1)
	return nil
}

// LPUSH key item [item ...]
func (c *client) lpush(args [][]byte) error {
	e := c.db.lookup(args[0])
	if e == nil {
		e = c.db.set(args[0], nil, 0)
	} else if !e.isList() {
		return errWrongType
	}
	for _, item := range args[1:] {
		e.items = append(e.items, bytes.Clone(item))
	}
	c.out.integer(int64(len(e.items)))
	c.db.serveBlocked(e)
	return nil
}

// parseLifetime reads the options of SET. Zero means for ever.
func parseLifetime(options [][]byte) (time.Duration, error) {
	if len(options) == 0 {
		return 0, nil
	}
	unit, ok := lifetimeUnits[string(lower(options[0]))]
	if !ok || len(options) != 2 {
		return 0, errSyntax
	}
	n, ok := parseInt(options[1])
	if !ok {
		return 0, errNotInteger
	}
	if n <= 0 || n > int64(math.MaxInt64/unit) {
		return 0, errExpiry
	}
	return time.Duration(n) * unit, nil
}

var lifetimeUnits = map[string]time.Duration{"ex": time.Second, "px": time.Millisecond}

// lower folds ASCII letters in place, where bytes.ToLower would allocate.
func lower(word []byte) []byte {
	for i, b := range word {
		if 'A' <= b && b <= 'Z' {
			word[i] = b + 'a' - 'A'
		}
	}
	return word
}
