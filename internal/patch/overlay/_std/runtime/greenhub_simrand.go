package runtime

import (
	"internal/abi"
	"internal/runtime/maps"
	"unsafe"
)

// A simulation's streams of random numbers.
const (
	greenSelectStream = iota
	greenMathStream
	greenCryptoStream
)

// GreenRand is the source of math/rand and its kin.
func GreenRand() uint64 {
	if getg().green != nil || greenFixesInit {
		return greenRand()
	}
	return rand()
}

func greenRand() uint64 {
	if s := greenSimulating(); s != nil {
		return s.Rand(greenMathStream)
	}
	if greenInitialisingForSeed() {
		return greenFixedRand()
	}
	return rand()
}

// greenInitialisingForSeed reports whether the caller is initialising the packages of a seed's process.
func greenInitialisingForSeed() bool {
	gp := getg()
	return greenFixesInit && gp.goid == 1 && gp.m.lockedInt != 0 // the runtime locks that thread until main.main
}

// GreenTempRand is GreenRand for the name of a temporary file, which a seed's process
// may make before its simulation.
func GreenTempRand() uint64 {
	if greenFixesInit && !GreenSimulating() {
		return greenFixedRand()
	}
	return GreenRand()
}

func greenSelectRand(n uint32) uint32 {
	if GreenSimulating() {
		return uint32(getg().green.hub.sim.Rand(greenSelectStream) % uint64(n))
	}
	return cheaprandn(n)
}

// GreenEntropy fills b for crypto/rand, and reports true, only in a simulation and
// while a seed's process is initialised.
func GreenEntropy(b []byte) bool {
	s := greenSimulating()
	if s == nil && !greenInitialisingForSeed() {
		return false
	}
	for len(b) > 0 {
		var word uint64
		if s != nil {
			word = s.Rand(greenCryptoStream)
		} else {
			word = greenInitEntropy.next()
		}
		b = b[copy(b, (*[8]byte)(unsafe.Pointer(&word))[:]):]
	}
	return true
}

// greenTestBinary is set by go test.
//
//go:linkname greenTestBinary testing.testBinary
var greenTestBinary string

var (
	greenFixesInit   bool
	greenFixedSource greenSplitMix // the same for every seed
	greenInitEntropy greenSplitMix
)

// greenSeedProcess reports whether sim.Explore started this test binary to run one
// seed. Its hash keys and temporary names are then fixed. While packages are initialised,
// so is math/rand, and crypto/rand follows the seed.
func greenSeedProcess() bool {
	if greenTestBinary == "1" && !greenFixesInit {
		_, greenFixesInit = greenSetting("GREENHUB_SEED_PROCESS=")
		seed, _ := greenSetting("GREENHUB_SEED_ENTROPY=")
		greenInitEntropy.absorb(seed)
	}
	return greenFixesInit
}

func greenFixedRand() uint64 { return greenFixedSource.next() }

// greenSplitMix is the state of a SplitMix64 generator.
type greenSplitMix uint64

func (s *greenSplitMix) next() uint64 {
	*s += 0x9e3779b97f4a7c15
	x := uint64(*s)
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func (s *greenSplitMix) absorb(text string) {
	for i := range len(text) {
		*s = greenSplitMix(s.next() + uint64(text[i]))
	}
}

func init() {
	maps.GreenOrdered = greenOrdered
	maps.GreenNote = greenNote
	maps.GreenOrder = greenOrder
}

// greenOrdered is GreenSimulating, but holds for the hub's loop too. A timeout or a
// shutdown ends contexts there, and a context keeps its children in a map.
func greenOrdered() bool {
	gp := getg()
	m := gp.green
	return m != nil && m.hub.sim != nil && m.hidden == 0 && gp.m.locks == 0
}

// greenOrderMaps turns the hooks in maps on, which costs nothing until the first simulation.
func greenOrderMaps() { maps.GreenActive = true }

// greenTypeAsAny returns an interface that has only a type.
func greenTypeAsAny(typ *abi.Type) (value any) {
	efaceOf(&value)._type = typ
	return value
}

func greenNote(typ *abi.Type, key unsafe.Pointer) {
	if GreenSimulating() && typ.Pointers() && typ.Kind() != abi.String {
		greenEnter().NoteKey(greenTypeAsAny(typ), key)
		GreenReveal()
	}
}

// GreenNoteKey tells a simulation of a sync.Map's key.
func GreenNoteKey(key any) {
	if getg().green != nil {
		greenNote(abi.TypeFor[any](), abi.NoEscape(unsafe.Pointer(&key)))
	}
}

func greenOrder(typ *abi.Type, keys unsafe.Pointer, n int) {
	greenEnter().Order(greenTypeAsAny(typ), keys, n)
	GreenReveal()
}
