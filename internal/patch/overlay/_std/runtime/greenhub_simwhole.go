package runtime

import "internal/stringslite"

// greenhub explore simulates the whole of a test binary. Package sim, and what it needs, are
// initialised first. It then runs the rest of the program as the main greenlet of a simulation.

var (
	greenSimulateWhole func(program func()) // it never returns
	greenInitTasks     []*initTask
)

func (greenAPI) SimulateWhole(simulate func(program func())) { greenSimulateWhole = simulate }

// greenInitWhole precedes the initialisation of the program's packages.
func greenInitWhole(tasks []*initTask) {
	if !greenSeedProcess() || !greenHasSetting("GREENHUB_SEED_PROCESS=whole ") {
		return
	}
	if greenInitFirst(tasks, greenSimPackage, greenSimFirstPackages) {
		greenInitTasks = tasks
		greenSimulateWhole(greenRunProgram)
	}
}

func greenRunProgram() {
	for _, t := range greenInitTasks {
		doInit1(t)
	}
	main := main_main // the linker has no address for a direct call
	main()
}

// greenHasSetting reports whether the environment that the process began with has an entry with prefix.
func greenHasSetting(prefix string) bool {
	for i := argc + 1; argv_index(argv, i) != nil; i++ {
		if stringslite.HasPrefix(gostringnocopy(argv_index(argv, i)), prefix) {
			return true
		}
	}
	return false
}
