package main

import (
	"bytes"
	"log"
	"net"
	"time"
)

const linkDelay = 5 * time.Millisecond

// startRelay returns a loopback address that leads to upstream, with linkDelay each way and no
// loss of bandwidth. It serves until the process ends.
func startRelay(upstream string) (string, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	go func() {
		for {
			client, err := l.Accept()
			if err != nil {
				log.Fatal("relay: ", err)
			}
			broker, err := net.Dial("tcp", upstream)
			if err != nil {
				log.Fatal("relay: ", err)
			}
			go copyLate(client, broker)
			go copyLate(broker, client)
		}
	}()
	return l.Addr().String(), nil
}

func copyLate(to, from net.Conn) {
	type packet struct {
		data []byte
		due  time.Time
	}
	inFlight := make(chan packet, 1024)
	go func() {
		defer close(inFlight)
		for buf := make([]byte, 64<<10); ; {
			n, err := from.Read(buf)
			if err != nil {
				return
			}
			inFlight <- packet{bytes.Clone(buf[:n]), time.Now().Add(linkDelay)}
		}
	}()
	defer to.Close()
	for p := range inFlight {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data) // the other direction sees the same failure, and closes from
	}
}
