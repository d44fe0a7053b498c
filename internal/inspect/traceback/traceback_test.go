package traceback

import (
	"slices"
	"testing"
)

func TestSnapshotIsParsed(t *testing.T) {
	const snapshot Snapshot = `goroutine 1 [runnable (scan) labels:{"greenlet": "a]"}]:
main.main()
	/app/main.go:5 +0x1d

goroutine 17 gp=0xc0 m=nil [sync.Mutex.Lock, 2 minutes, locked to thread]:
sync.(*Mutex).Lock(...)
	/go/src/sync/mutex.go:46
...3 frames elided...
app.(*T[...]).get(0xc0, {0x1, 0x2})
	C:/my app/t.go:9 +0x2a fp=0x1 sp=0x2 pc=0x3
created by app.start in goroutine 1
	/app/start.go:3 +0x1
`
	if g := snapshot.ByID()[1]; g.Status != "runnable" || g.Blocked() {
		t.Errorf("got %+v", g)
	}
	g := snapshot.ByID()[17]
	want := []Frame{{"sync.(*Mutex).Lock", "/go/src/sync/mutex.go:46"}, {"app.(*T[...]).get", "C:/my app/t.go:9"}}
	if g.Status != "sync.Mutex.Lock" || !g.Blocked() || !slices.Equal(g.Frames(), want) {
		t.Errorf("got status %q and frames %q", g.Status, g.Frames())
	}
	if _, found := snapshot.ByID()[7]; found {
		t.Error("found a goroutine that is not there")
	}
}

func TestStandardLibraryIsRecognised(t *testing.T) {
	whole, trimmed := build{root: "/go/src/", module: "app"}, build{module: "app"}
	for _, test := range []struct {
		build    build
		location string
		want     bool
	}{
		{whole, "/go/src/net/http/client.go:1", true},
		{whole, "/app/main.go:1", false},
		{trimmed, "net/http/client.go:1", true},
		{trimmed, "app/main.go:1", false},
		{trimmed, "./main.go:1", false},
		{trimmed, "lib@v1.0.0/lib.go:1", false},
		{trimmed, "example.com/lib/lib.go:1", false},
	} {
		if got := test.build.standard(Frame{Location: test.location}); got != test.want {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}
