package broker

import (
	"fmt"
	"sync"
	"time"

	"github.com/gojms/gojms/internal/broker/front"
	"github.com/gojms/gojms/internal/openwire"
)

// wireFront serves OpenWire, which needs no conversion.
type wireFront struct {
	socket       *socket
	maxFrameSize int
	hello        *openwire.BrokerInfo

	mu      sync.Mutex // keeps the greeting apart from a goodbye that the engine writes meanwhile
	encoder openwire.Encoder
	buf     []byte
}

// Serve implements [front.Front].
func (f *wireFront) Serve(engine front.Engine) error {
	r := openwire.NewReader(f.socket.Reader, openwire.Limits{MaxFrameSize: f.maxFrameSize})
	if err := f.negotiate(r); err != nil {
		return err
	}
	for {
		cmd, err := r.Read()
		if err != nil {
			return err
		}
		if _, goodbye := cmd.(*openwire.ShutdownInfo); goodbye {
			return nil
		}
		engine.Handle(cmd)
	}
}

func (f *wireFront) negotiate(r *openwire.Reader) error {
	offer := openwire.WireFormat{
		TCPNoDelayEnabled: true, CacheEnabled: true, TightEncodingEnabled: true,
		MaxFrameSize: int64(f.maxFrameSize), ProviderName: brokerName,
		MaxInactivityDuration: 30 * time.Second, MaxInactivityInitialDelay: 10 * time.Second,
	}
	info, err := offer.Info()
	if err != nil {
		return err
	}
	if err := f.Write([]openwire.Command{info}); err != nil {
		return err
	}
	first, err := r.Read()
	if err != nil {
		return err
	}
	peer, ok := first.(*openwire.WireFormatInfo)
	if !ok {
		return fmt.Errorf("%w: the first frame is a %T", openwire.ErrMalformed, first)
	}
	agreed, err := offer.Merge(peer)
	if err != nil {
		return err
	}
	if agreed.MaxFrameSize > 0 {
		r.Limits.MaxFrameSize = int(agreed.MaxFrameSize)
	}
	// ActiveMQ notices silence after one to two periods.
	f.socket.SetIdleTimeout(agreed.MaxInactivityInitialDelay, 2*agreed.MaxInactivityDuration)
	if agreed.MaxInactivityDuration > 0 {
		var encoder openwire.Encoder
		encoder.Agree(agreed)
		beat, err := encoder.Append(nil, &openwire.KeepAliveInfo{})
		if err != nil {
			return err
		}
		f.socket.KeepAlive(agreed.MaxInactivityDuration/3, beat)
	}
	r.Agree(agreed)
	f.mu.Lock()
	f.encoder.Agree(agreed)
	f.mu.Unlock()
	return f.Write([]openwire.Command{f.hello})
}

// Write implements [front.Front].
func (f *wireFront) Write(cmds []openwire.Command) (err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	buf := f.buf[:0]
	for i, cmd := range cmds {
		if buf, err = f.encoder.Append(buf, cmd); err != nil {
			return err
		}
		if len(buf) >= bufferSize || i == len(cmds)-1 {
			if _, err = f.socket.Write(buf); err != nil {
				return err
			}
			buf = buf[:0]
		}
	}
	if cap(buf) <= 4*bufferSize { // one large message does not pin its size
		f.buf = buf
	}
	return nil
}
