//go:build linux

package etcd

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// A request writes a value that no other does, or reads if its value is empty.
type request struct{ key, value string }

// never is when a write that failed is taken to have returned.
const never = math.MaxInt64

// history is what the clients have seen. They share it with no lock, since only one runs at a time.
type history struct {
	readOptions []clientv3.OpOption
	clients     []*clientv3.Client // one of each member
	start       time.Time

	answered  []porcupine.Operation
	uncertain []porcupine.Operation // writes that failed, and may yet take effect
	read      map[string]bool       // the values that reads have returned
}

// do makes a request, and records it.
func (h *history) do(client int, r request) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	op := porcupine.Operation{ClientId: client, Input: r, Call: int64(time.Since(h.start))}
	value, err := h.send(ctx, h.clients[client], r)
	op.Output = value
	op.Return = int64(time.Since(h.start))
	switch {
	case err == nil:
		h.read[value] = true
		h.answered = append(h.answered, op)
	case r.value != "":
		op.Return = never
		h.uncertain = append(h.uncertain, op)
	}
	return err
}

func (h *history) send(ctx context.Context, client *clientv3.Client, r request) (read string, err error) {
	if r.value != "" {
		_, err = client.Put(ctx, r.key, r.value)
		return "", err
	}
	response, err := client.Get(ctx, r.key, h.readOptions...)
	if err != nil || response.Count == 0 {
		return "", err
	}
	return string(response.Kvs[0].Value), nil
}

// check fails unless the history is that of one copy of each key.
func (h *history) check() error {
	operations := slices.Clone(h.answered)
	for _, op := range h.uncertain {
		// A write that nobody has read may as well never have happened, which spares the search.
		if h.read[op.Input.(request).value] {
			operations = append(operations, op)
		}
	}
	slices.SortFunc(operations, func(a, b porcupine.Operation) int { return cmp.Compare(a.Call, b.Call) })
	for _, key := range keys {
		ofKey := slices.DeleteFunc(slices.Clone(operations), func(op porcupine.Operation) bool { return op.Input.(request).key != key })
		if !porcupine.CheckOperations(register, ofKey) {
			return fmt.Errorf("the history is not linearizable\n%s", describe(aroundViolation(ofKey)))
		}
	}
	return nil
}

// register is the model of one key: it holds the last value that was written to it.
var register = porcupine.Model{
	Init: func() any { return "" },
	Step: func(state, input, output any) (legal bool, next any) {
		if written := input.(request).value; written != "" {
			return true, written
		}
		return output == state, state
	},
}

// aroundViolation returns the operations near the end of the longest order that the model allows.
func aroundViolation(operations []porcupine.Operation) []porcupine.Operation {
	const shown = 6 // on each side
	_, info := porcupine.CheckOperationsVerbose(register, operations, 0)
	longest := 0
	for _, order := range info.PartialLinearizations()[0] {
		longest = max(longest, len(order))
	}
	return operations[max(longest-shown, 0):min(longest+shown, len(operations))]
}

func describe(operations []porcupine.Operation) string {
	var lines []string
	for _, op := range operations {
		r := op.Input.(request)
		what := fmt.Sprintf("writes %s=%q", r.key, r.value)
		if r.value == "" {
			what = fmt.Sprintf("reads %s=%q", r.key, op.Output)
		}
		end := "with no answer"
		if op.Return != never {
			end = "to " + time.Duration(op.Return).String()
		}
		lines = append(lines, fmt.Sprintf("\tfrom %v %s: a client of %s %s", time.Duration(op.Call), end, members[op.ClientId], what))
	}
	return strings.Join(lines, "\n")
}
