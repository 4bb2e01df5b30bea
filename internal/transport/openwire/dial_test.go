package openwire_test

import (
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	wire "github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/internal/transport/openwire"
	"github.com/gojms/gojms/internal/transport/socket"
	"github.com/gojms/gojms/jms"
)

func TestAWrongPasswordIsAnAuthenticationError(t *testing.T) {
	o := openwire.Options{User: "ann", Password: "hunter2"}
	dialling(t, o, func(t *testing.T, p *peer) {
		login := p.greet(activeMQ)
		assert.Equal(t, []string{"ann", "hunter2"}, []string{login.UserName, login.Password})
		p.refuse(login, "java.lang.SecurityException", "User name [ann] or password is invalid.")
		err := <-p.dialled
		assert.ErrorIs(t, err, jms.ErrAuthentication)
		assert.ErrorContains(t, err, "password is invalid")
		assert.NotContains(t, err.Error(), "hunter2")
	})
}

func TestAnUnansweredLoginTimesOut(t *testing.T) {
	dialling(t, openwire.Options{}, func(t *testing.T, p *peer) {
		start := time.Now()
		p.greet(activeMQ)
		err := <-p.dialled
		assert.ErrorIs(t, err, os.ErrDeadlineExceeded)
		assert.ErrorContains(t, err, "no answer to the login")
		assert.Equal(t, socket.DefaultConnectTimeout, time.Since(start))
	})
}

func TestABadGreetingIsIncompatible(t *testing.T) {
	for says, greet := range map[string]func(*peer){
		"offers version 9":      func(p *peer) { p.write(&wire.WireFormatInfo{Version: 9}) },
		`start with "ActiveMQ"`: func(p *peer) { p.writeBytes("\x00\x00\x00\x0e\x01PassiveQ\x00\x00\x00\x0c\x00") },
	} {
		dialling(t, openwire.Options{}, func(t *testing.T, p *peer) {
			greet(p)
			err := <-p.dialled
			assert.ErrorIs(t, err, jms.ErrIncompatible)
			assert.ErrorContains(t, err, says)
		})
	}
}

func TestTheGreetingDrawsAnAnswerFromAWebServer(t *testing.T) {
	console := httptest.NewServer(nil)
	defer console.Close()
	o := openwire.Options{HostPort: console.Listener.Addr().String()}
	_, err := openwire.New(o).Dial(t.Context(), jms.Hello{Name: "ID:test"})
	assert.ErrorIs(t, err, jms.ErrIncompatible)
	assert.ErrorContains(t, err, "speaks HTTP")
}
