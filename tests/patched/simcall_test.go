//go:build linux && !basepatch

package patched

import (
	"bytes"
	"crypto/ecdh"
	cryptorand "crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/sim"
)

// One socket call in eight switches, so these tests need many seeds.
func simulateOften(t *testing.T, body func()) {
	t.Helper()
	needPatch(t)
	if err := sim.Search(func() error { body(); return nil }, sim.WithSeeds(200)); err != nil {
		t.Fatal(err)
	}
}

func connectedDatagrams(t *testing.T) (near, far net.Conn) {
	far = must(net.ListenPacket("udp", "127.0.0.1:0")).(net.Conn)
	near = must(net.Dial("udp", far.LocalAddr().String()))
	t.Cleanup(func() { _, _ = near.Close(), far.Close() })
	return near, far
}

func TestSimulatedReadsGetTheirOwnBytes(t *testing.T) {
	for name, connect := range map[string]func(*testing.T) (near, far net.Conn){"tcp": connected, "udp": connectedDatagrams} {
		t.Run(name, func(t *testing.T) {
			simulateOften(t, func() {
				var readers sync.WaitGroup
				for i, size := range []int{4, 64, 4096, 4} {
					near, far := connect(t)
					sent := bytes.Repeat([]byte{'a' + byte(i)}, 4)
					must(near.Write(sent))
					readers.Go(func() {
						time.Sleep(time.Until(time.Now().Truncate(time.Minute).Add(time.Minute))) // all read at once
						buffer := make([]byte, size)
						n := must(io.ReadAtLeast(far, buffer, len(sent)))
						equal(t, "received", string(buffer[:n]), string(sent))
					})
				}
				readers.Wait()
			})
		})
	}
}

func TestSimulatedPollerReportsWhatCameBeforeTheFirstWait(t *testing.T) {
	simulateOften(t, func() {
		near, far := connected(t)
		arrived := false
		check(must(far.(syscall.Conn).SyscallConn()).Read(func(fd uintptr) bool {
			_, err := syscall.Read(int(fd), make([]byte, 1))
			if !arrived {
				must(near.Write([]byte{1}))
				time.Sleep(time.Second)
				arrived = true
			}
			return !errors.Is(err, syscall.EAGAIN)
		}))
	})
}

func TestSeedDecidesKeys(t *testing.T) {
	needPatch(t)
	secrets := func(seed uint64) (text string) {
		err := sim.Run(seed, func() error {
			key := must(ecdh.P256().GenerateKey(cryptorand.Reader))
			text = fmt.Sprintf("%s %x", cryptorand.Text(), key.Bytes())
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	equal(t, "secrets of one seed", secrets(1), secrets(1))
	equal(t, "two seeds agree", secrets(1) == secrets(2), false)
}

func TestSeedDecidesKeysUnderAFIPSSnapshot(t *testing.T) {
	testkit.Slow(t, "compiles a patched standard library")
	output := greenhub(t, []string{"GOFIPS140=v1.0.0"}, "test", "-v", "-count=1", "-run=^TestSeedDecidesKeys$", ".")
	contains(t, output, "--- PASS: TestSeedDecidesKeys ")
}
