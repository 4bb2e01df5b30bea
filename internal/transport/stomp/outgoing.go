package stomp

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/internal/schedule"
	wire "github.com/gojms/gojms/internal/stomp"
	"github.com/gojms/gojms/jms"
)

const (
	// extraChunk is how much of a [wire.Extra] goes in one header.
	extraChunk = wire.MaxHeaderLine - 32
	// maxProperties and maxChunks leave room for the standard headers within the broker's limit.
	maxProperties = 800
	maxChunks     = wire.MaxHeaders - maxProperties - 32
)

// send writes a message, in the named transaction if there is one. The broker spends more on a
// header than on a kilobyte of body, so defaults are left out.
func (d *driver) send(e *jms.Envelope, tx string, done func(error)) {
	start := len(d.out.Buf)
	d.sends++
	d.out.Command("SEND").Optional("transaction", tx)
	d.header("destination", d.address(e.Destination))
	d.stamp(e)
	extra := wire.Extra{GroupID: e.GroupID, GroupSequence: e.GroupSequence, NoBody: e.Body.Kind == jms.NoBody}
	d.fields(e, &extra)
	d.properties(openwire.Scheduled(e.Properties, e.Schedule), &extra)
	d.ask(done)
	d.body(&e.Body, &extra)

	size := len(d.out.Buf) - start
	if d.outErr == nil {
		d.refuse(d.vet(size))
	}
	if d.outErr == nil && size > d.largest.size {
		largest := largestSend{size: size}
		if done != nil {
			largest.receipt = d.receipts
		}
		d.mu.Lock()
		d.largest = largest
		d.mu.Unlock()
	}
}

// stampTail is how much of the connection's id a stamp repeats: its number and the end of the
// broker's start time. The broker reads a header byte by byte.
const stampTail = 12

// stamp gives the message an id of its own, since the broker gives a resent message a new one.
func (d *driver) stamp(e *jms.Envelope) {
	b := append(make([]byte, 0, 128), d.connectionID[max(len(d.connectionID)-stampTail, 0):]...)
	b = append(strconv.AppendInt(append(b, wire.ProducerPart...), d.sends, 10), ',')
	if b = append(b, e.ID...); e.ID == "" { // as over OpenWire: the link, its session, its producer and the message
		b = strconv.AppendInt(append(append(b, d.name...), ":1:1:"...), e.Sequence, 10)
	}
	d.header(wire.HeaderID, string(b))
}

func (d *driver) fields(e *jms.Envelope, extra *wire.Extra) {
	if e.Persistent {
		d.out.Header("persistent", "true")
	}
	if e.Priority != jms.DefaultPriority {
		d.out.Int("priority", int64(e.Priority))
	}
	var sent int64
	if !e.Timestamp.IsZero() {
		sent = e.Timestamp.UnixMilli()
	}
	d.out.Int("timestamp", sent)
	if expires := e.Expiration.UnixMilli(); !e.Expiration.IsZero() {
		if expires == sent && e.Expiration.After(e.Timestamp) {
			expires++
		}
		d.out.Int("expires", expires)
	}
	if !e.ReplyTo.IsZero() {
		d.header("reply-to", d.address(e.ReplyTo))
	}
	if !e.OriginalDestination.IsZero() {
		d.header(wire.HeaderOriginal, d.address(e.OriginalDestination))
	}
	d.header("JMSXGroupID", e.GroupID)
	if e.GroupSequence != 0 {
		d.out.Int("JMSXGroupSeq", int64(e.GroupSequence))
	}
	headerOrExtra := func(name, value string) (rest string) {
		if !fits(name, value) {
			return value
		}
		d.out.Optional(name, value)
		return ""
	}
	extra.CorrelationID = headerOrExtra("correlation-id", e.CorrelationID)
	extra.Type = headerOrExtra("type", e.Type)
}

// properties writes each as a header if it can be one, and adds to extra those that would not come
// back as they are.
func (d *driver) properties(properties map[string]any, extra *wire.Extra) {
	written := 0
	for name, value := range properties {
		text, ok := wire.FormatValue(value)
		if !ok {
			d.refuse(unsupported(fmt.Sprintf("property %.80q, which is not a string, number or boolean", name)))
		}
		_, err := schedule.PropertyValue(name, text)
		d.refuse(err)
		plain := !wire.Reserved(name) && fits(name, text) && (written < maxProperties || strings.HasPrefix(name, "AMQ_"))
		if plain {
			d.out.Header(name, text)
			written++
		}
		if !plain || wire.Garbles(text) {
			if extra.Properties == nil {
				extra.Properties = map[string]string{}
			}
			extra.Properties[name] = text
		}
	}
}

func (d *driver) extra(extra *wire.Extra) {
	text := extra.Encode()
	if len(text) > maxChunks*extraChunk {
		d.refuse(unsupported(fmt.Sprintf("more than %d bytes of long or oddly named properties, or of map entries with emoji", maxChunks*extraChunk)))
		return
	}
	for i := 0; text != ""; i++ {
		n := min(len(text), extraChunk)
		d.out.Header(wire.HeaderExtra+strconv.Itoa(i), text[:n])
		text = text[n:]
	}
}

// body adds extra and ends the frame. To Classic a content-length means bytes.
func (d *driver) body(body *jms.Body, extra *wire.Extra) {
	var document []byte
	if body.Kind == jms.MapBody {
		document, extra.Entries = d.mapDocument(body.Map)
	}
	d.extra(extra)
	switch body.Kind {
	case jms.NoBody:
		d.out.End(nil)
	case jms.TextBody:
		d.text(body)
	case jms.BytesBody:
		d.out.Int("content-length", int64(len(body.Bytes))).End(body.Bytes)
	case jms.MapBody:
		d.out.Header("transformation", "jms-map-xml").End(document)
	default:
		d.refuse(unsupported(body.Kind.String() + " messages"))
	}
}

func (d *driver) mapDocument(m map[string]any) (document []byte, garbled string) {
	element := wire.MapElement(m)
	if err := element.CheckSendable(); err != nil {
		d.refuse(fmt.Errorf("%w: %w", jms.ErrUnsupported, err))
	}
	if element.Depth() > d.maxDepth() {
		d.refuse(fmt.Errorf("the map is nested more than %d deep", d.options.MaxNesting))
	}
	return element.AppendXML(nil), element.Garbled()
}

func (d *driver) text(body *jms.Body) {
	switch text := body.Text; {
	case !utf8.ValidString(text):
		d.refuse(errors.New("the text is not valid UTF-8: send binary data as bytes"))
	case !wire.Garbles(text):
		d.out.EndText(text)
	case !d.recodes: // the bytes reach Java as they are, and it reads only its own form
		var m openwire.Message
		if d.refuse(m.SetBody(body, false, nil, openwire.Limits{MaxFrameSize: d.options.MaxFrameSize})); d.outErr == nil {
			d.out.End(m.Content[textPrefix:])
		}
	default:
		d.out.Header("amq-msg-type", "text").Int("content-length", int64(len(text))).EndText(text)
	}
}

// textPrefix is the size of the length before the text in an OpenWire message.
const textPrefix = 4
