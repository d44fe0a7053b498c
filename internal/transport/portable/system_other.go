//go:build !unix

package portable

import "os"

// These are Windows's MSG_TRUNC and MSG_CTRUNC.
const dataTruncated, controlTruncated = 0x100, 0x200

func fileOf(h handle, _ string) (*os.File, error) { return h.File() }

// severed is not needed on Windows, where every call hears of a reset.
func severed(handle) bool { return false }

// closeReadEndsFetch is false because Windows does not end a read that is under way.
const closeReadEndsFetch = false

// roomForNext has nothing to do on Windows, which has no Unix datagrams.
func roomForNext(_ handle, buf []byte) ([]byte, error) { return buf, nil }

// writeNow sends nothing: package net's sockets on Windows have no write that does not wait.
func writeNow(handle, []byte) (int, error) { return 0, nil }
