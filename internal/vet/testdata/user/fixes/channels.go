package fixes

func channels(numbers chan int, anything chan any) error {
	numbers <- 1              // want `send`
	anything <- 1             // want `send`
	<-numbers                 // want `receive`
	first := <-numbers        // want `receive`
	second, ok := <-numbers   // want `receive`
	println(first, <-numbers) // want `receive`
	if ok {
		third := <-numbers // want `receive`
		err := error(nil)
		println(second, third, err)
	}
	return nil
}
