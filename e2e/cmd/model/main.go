// Command model serves the stand-in model on loopback until it is killed. It
// prints the variables that point Copilot at it, one a line.
package main

import (
	"fmt"
	"log"
	"net"
	"net/http"
	"strings"

	"ca/e2e/internal/model"
)

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(strings.Join(model.Env("http://"+listener.Addr().String()), "\n"))
	log.Fatal(http.Serve(listener, &model.Server{}))
}
