package stomp_test

import (
	"bytes"
	"io"
	"math"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/internal/stomp"
)

var limits = stomp.Limits{HeaderLine: 100, Headers: 3, Frame: 200}

func read(wire string, v stomp.Version, limits stomp.Limits) (*stomp.Frame, error) {
	r := stomp.NewReader(iotest.OneByteReader(strings.NewReader(wire)), limits)
	r.Version = v
	return r.Read()
}

func TestRead(t *testing.T) {
	for _, c := range []struct {
		wire        string
		version     stomp.Version
		value, body string
	}{
		{"\n\r\nSEND\nh:v\n\nbody\x00", stomp.V12, "v", "body"},
		{"SEND\r\nh:v\r\n\r\n\x00", stomp.V12, "v", ""},
		{"SEND\nh:v\r\n\n\x00", stomp.V11, "v\r", ""},
		{"SEND\nh:1\nh:2\n\n\x00", stomp.V12, "1", ""},
		{"SEND\nh: a:b \n\n\x00", stomp.V12, " a:b ", ""},
		{"SEND\nh: a:b \n\n\x00", stomp.V10, "a:b", ""},
		{`SEND` + "\n" + `h:\c\n\r\\\t\` + "\n\n\x00", stomp.V12, ":\n\r\\\\t\\", ""},
		{`SEND` + "\n" + `h:\r` + "\n\n\x00", stomp.V11, `\r`, ""},
		{"MESSAGE\ncontent-length:3\n\na\x00b\x00", stomp.V12, "", "a\x00b"},
	} {
		f, err := read(c.wire, c.version, limits)
		require.NoError(t, err, "%q", c.wire)
		assert.Equal(t, []string{c.value, c.body}, []string{f.Get("h"), string(f.Body)}, "%q", c.wire)
	}
}

func TestReadRefuses(t *testing.T) {
	for wire, want := range map[string]error{
		"":                                     io.EOF,
		"\n\n":                                 io.EOF,
		"SEN":                                  io.ErrUnexpectedEOF,
		"SEND\nh:v":                            io.ErrUnexpectedEOF,
		"SEND\n\nbody":                         io.ErrUnexpectedEOF,
		"SEND\ncontent-length:5\n\nab":         io.ErrUnexpectedEOF,
		strings.Repeat("S", 2000):              stomp.ErrCommandLength,
		"SEND\n" + strings.Repeat("h", 101):    stomp.ErrHeaderLength,
		"SEND\n" + strings.Repeat("h:v\n", 4):  stomp.ErrHeaderCount,
		"SEND\n\n" + strings.Repeat("b", 200):  stomp.ErrFrameSize,
		"SEND\ncontent-length:99999999999\n\n": stomp.ErrFrameSize,
		"SEND\ncontent-length:-1\n\n":          stomp.FrameError("Specified content-length is not a valid integer"),
		"SEND\ncontent-length:1\n\nab\x00":     stomp.FrameError("content-length bytes were read and there was no trailing null byte"),
	} {
		_, err := read(wire, stomp.V12, limits)
		assert.Equal(t, want, err, "%.40q", wire)
	}
}

func TestAClaimedLengthTakesLittleMemory(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := read("SEND\ncontent-length:1000000000\n\nx", stomp.V12, stomp.Limits{HeaderLine: 100, Headers: 3, Frame: math.MaxInt32})
	runtime.ReadMemStats(&after)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(8<<20))
}

func TestHeartBeatsAgree(t *testing.T) {
	theirs, err := stomp.ParseHeartBeat("5000,0")
	require.NoError(t, err)
	assert.Equal(t, stomp.HeartBeat{Expect: 5 * time.Second}, stomp.HeartBeat{Send: time.Second, Expect: time.Second}.Agree(theirs))
	_, err = stomp.ParseHeartBeat("5000")
	assert.Error(t, err)
}

func TestValuesAreWrittenAsJavaDoes(t *testing.T) {
	for want, value := range map[string]any{
		"1.0": 1.0, "1.0E7": 1e7, "1.5E-4": 1.5e-4, "0.1": float32(0.1), "-Infinity": math.Inf(-1), "NaN": math.NaN(), "-8": int8(-8), "true": true,
	} {
		got, _ := stomp.FormatValue(value)
		assert.Equal(t, want, got)
	}
}

func TestNestingIsLimited(t *testing.T) {
	_, err := stomp.ParseXML(bytes.Repeat([]byte("<list>"), 1e6), 10)
	require.ErrorContains(t, err, "nested more than 10 deep")
	for _, opening := range []string{`{"a":`, `[`} {
		_, err = stomp.ParseJSON([]byte(`{"a":{"b":`+strings.Repeat(opening, 1e6)), 10)
		require.ErrorContains(t, err, "nested more than 10 deep")
	}
}

// FuzzRead checks that a frame keeps within the limits, and reads the same after it is written again.
func FuzzRead(f *testing.F) {
	f.Add("SEND\r\nh:a\\cb\\x\r\ncontent-length:1\r\n\r\n\x00\x00", uint8(stomp.V12))
	f.Add("\nCONNECT\nlogin: me \nbare\n\n\x00", uint8(stomp.V10))
	f.Fuzz(func(t *testing.T, wire string, version uint8) {
		frame, err := read(wire, stomp.Version(version%3), limits)
		if err != nil {
			return
		}
		require.LessOrEqual(t, len(frame.Headers), limits.Headers)
		require.LessOrEqual(t, len(frame.Body), limits.Frame)
		b := stomp.Builder{Version: stomp.V12}
		b.Command(frame.Command)
		for _, h := range frame.Headers {
			if h == (stomp.Header{}) { // a colon alone ends the headers
				return
			}
			b.Header(h.Name, h.Value)
		}
		b.End(frame.Body)
		again, err := read(string(b.Buf), stomp.V12, stomp.Limits{HeaderLine: 1000, Headers: 10, Frame: 2000})
		require.NoError(t, err)
		again.Size = frame.Size
		require.Equal(t, frame, again)
	})
}

// FuzzDocuments checks that a map which can be read comes out the same after it is written as XML.
func FuzzDocuments(f *testing.F) {
	f.Add([]byte(`<map><entry><string>a&#x0;</string><list><char>c</char><null/><double>1</double></list></entry></map>`))
	f.Add([]byte(`{"map":{"entry":[{"string":["a","b"]},{"string":"n","int":5}]}}`))
	f.Add([]byte(`<RemoveInfo><objectId class="ConsumerId"><connectionId>c</connectionId><value>1</value></objectId></RemoveInfo>`))
	f.Fuzz(func(t *testing.T, document []byte) {
		for _, parse := range []func([]byte, int) (stomp.Element, error){stomp.ParseXML, stomp.ParseJSON} {
			element, err := parse(document, 20)
			if err != nil {
				continue
			}
			element.Advisory()
			element.AppendJSON(nil)
			m, err := element.Map()
			if err != nil {
				continue
			}
			written := stomp.MapElement(m)
			again, err := stomp.ParseXML(written.AppendXML(nil), 20)
			require.NoError(t, err)
			m, err = again.Map()
			require.NoError(t, err)
			require.Equal(t, written, stomp.MapElement(m))
		}
	})
}
