package openwire

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/gojms/gojms/jms"
)

var messageTypes = [...]Type{
	jms.NoBody:     TypeMessage,
	jms.TextBody:   TypeTextMessage,
	jms.BytesBody:  TypeBytesMessage,
	jms.MapBody:    TypeMapMessage,
	jms.StreamBody: TypeStreamMessage,
	jms.ObjectBody: TypeObjectMessage,
}

// BodyKind returns the kind of the message's body. A blob message has none.
func (x *Message) BodyKind() jms.BodyKind {
	return jms.BodyKind(max(0, slices.Index(messageTypes[:], x.Kind)))
}

// SetBody sets Kind, Content and Compressed. Content shares no memory with body. It is built in
// scratch, which may be nil, so that a caller who is done with the last Content can pass it again.
func (x *Message) SetBody(body *jms.Body, compress bool, scratch []byte, limits Limits) error {
	c := coder{buf: scratch[:0], maxDepth: limits.nesting()}
	switch body.Kind {
	case jms.NoBody:
	case jms.TextBody:
		c.buf = slices.Grow(c.buf, 4+len(body.Text))
		c.putLongString(body.Text)
	case jms.BytesBody, jms.ObjectBody:
		c.buf = append(c.buf, body.Bytes...)
	case jms.MapBody:
		c.buf, c.err = AppendMap(c.buf, body.Map, limits)
	case jms.StreamBody:
		c.putStream(body.Stream)
	default:
		return fmt.Errorf("unknown kind of body %d", body.Kind)
	}
	if c.err != nil {
		return fmt.Errorf("%v body: %w", body.Kind, c.err)
	}
	x.Kind, x.Content, x.Compressed = messageTypes[body.Kind], c.buf, false
	switch {
	case len(c.buf) == 0:
		x.Content = nil
	case compress && len(c.buf) > limits.inflated():
		return inflatesTooFar(limits)
	case compress:
		x.Content, x.Compressed = deflate(c.buf, body.Kind == jms.BytesBody), true
	}
	return nil
}

func (c *coder) putStream(values []any) {
	for _, v := range values {
		switch v.(type) {
		case []any, map[string]any:
			c.fail(fmt.Errorf("a stream cannot hold a %T", v))
		default:
			c.putValue(v)
		}
	}
}

// Body decodes the message's body. Its Text and Bytes may share memory with Content, so none of them
// may be changed while another is in use.
func (x *Message) Body(limits Limits) (jms.Body, error) {
	body := jms.Body{Kind: x.BodyKind()}
	if len(x.Content) == 0 || body.Kind == jms.NoBody {
		return body, nil
	}
	if body.Kind == jms.BytesBody && !x.Compressed {
		body.Bytes = x.Content
		return body, nil
	}
	c := coder{buf: x.Content, decoding: true, maxDepth: limits.nesting()}
	if x.Compressed {
		c.buf, c.err = inflate(x.Content, body.Kind == jms.BytesBody, limits)
	}
	switch body.Kind {
	case jms.TextBody:
		if size := int(c.get32()); size >= 0 { // Java's other way to write null
			body.Text = c.text(c.take(size), true)
		}
	case jms.MapBody:
		body.Map = c.getOutermostMap()
	case jms.StreamBody:
		for c.left() > 0 {
			body.Stream = append(body.Stream, c.getValue())
		}
	default:
		body.Bytes = c.buf
	}
	if c.err != nil {
		return jms.Body{Kind: body.Kind}, fmt.Errorf("%v body: %w", body.Kind, c.err)
	}
	return body, nil
}

var deflaters = sync.Pool{New: func() any { return zlib.NewWriter(nil) }}

// deflate compresses content. A sized result starts with the original length.
func deflate(content []byte, sized bool) []byte {
	var out bytes.Buffer
	if sized {
		out.Write(binary.BigEndian.AppendUint32(nil, uint32(len(content))))
	}
	w, _ := deflaters.Get().(*zlib.Writer)
	defer deflaters.Put(w)
	w.Reset(&out)
	_, _ = w.Write(content) // a bytes.Buffer takes everything
	_ = w.Close()
	return out.Bytes()
}

// maxDeflateRatio is the most bytes that one byte of deflated data can stand for.
const maxDeflateRatio = 1032

// inflate is the reverse of deflate. It returns no data with an error.
func inflate(content []byte, sized bool, limits Limits) ([]byte, error) {
	c := coder{buf: content, decoding: true}
	limit := int64(limits.inflated())
	size := limit
	if sized { // Java compresses the spare end of its buffer too, so the length counts
		size = int64(uint32(c.get32()))
	} else if int64(len(content))*maxDeflateRatio > limit { // measure it before taking memory for it
		size, c.err = inflateTo(io.Discard, content, limit+1)
	}
	if size > limit {
		return nil, inflatesTooFar(limits)
	}
	var out bytes.Buffer
	if c.err == nil {
		_, c.err = inflateTo(&out, c.buf[c.pos:], size)
	}
	switch {
	case c.err != nil:
		return nil, malformed("cannot inflate: %v", c.err)
	case sized && int64(out.Len()) < size:
		return nil, malformed("inflates to %d bytes, not the %d that it claims", out.Len(), size)
	}
	return out.Bytes(), nil
}

func inflateTo(w io.Writer, deflated []byte, most int64) (int64, error) {
	r, err := zlib.NewReader(bytes.NewReader(deflated))
	if err != nil {
		return 0, err
	}
	return io.Copy(w, io.LimitReader(r, most))
}

func inflatesTooFar(limits Limits) error {
	return fmt.Errorf("the inflated size is %w of %d bytes", ErrLimit, limits.inflated())
}
