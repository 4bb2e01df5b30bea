package jms

import "fmt"

// Kind returns the kind of the message's body.
func (m *Message) Kind() BodyKind { return m.env.Body.Kind }

// Body returns the body without copying it. It must not be changed, since a redelivery or a dead
// letter would carry the change.
func (m *Message) Body() (Body, error) {
	l := m.lazy
	if !l.hasBody() {
		body := m.env.Body
		if m.delivery != nil && body.Kind == BytesBody {
			body.Bytes = m.delivery.custody.show(body.Bytes)
		}
		return body, nil
	}
	l.bodyOnce.Do(func() {
		if l.body, l.bodyErr = l.decodeBody(); l.bodyErr != nil {
			l.bodyErr = fmt.Errorf("decode the %s body: %w", m.Kind(), l.bodyErr)
		}
	})
	return l.body, l.bodyErr
}

// bodyCopy returns a deep copy of the body, if it is of the wanted kind.
func (m *Message) bodyCopy(want BodyKind) (Body, error) {
	if m.Kind() != want {
		return Body{}, fmt.Errorf("the body is %s, not %s", m.Kind(), want)
	}
	if l := m.lazy; l.hasBody() && (want == MapBody || want == StreamBody) {
		if body, err := l.decodeBody(); err == nil && len(body.Map)+len(body.Stream) > 0 { // no dearer than a copy, and it may be all that is needed
			return body, nil
		}
	}
	body, err := m.Body()
	if err != nil {
		return Body{}, err
	}
	if want == TextBody {
		return body, nil
	}
	return new(copier).body(body, nil)
}

// Text returns the body of a text message. For any other kind it returns an error.
func (m *Message) Text() (string, error) {
	body, err := m.bodyCopy(TextBody)
	return body.Text, err
}

// Bytes returns a copy of the body of a bytes message. For any other kind it returns an error.
func (m *Message) Bytes() ([]byte, error) {
	body, err := m.bodyCopy(BytesBody)
	return body.Bytes, err
}

// Map returns a copy of the body of a map message. For any other kind it returns an error.
func (m *Message) Map() (map[string]any, error) {
	body, err := m.bodyCopy(MapBody)
	return body.Map, err
}

// Stream returns a copy of the values of a stream message. For any other kind it returns an error.
func (m *Message) Stream() ([]any, error) {
	body, err := m.bodyCopy(StreamBody)
	return body.Stream, err
}

// Object returns a copy of the Java serialisation stream of an object message. For any other kind
// it returns an error.
func (m *Message) Object() ([]byte, error) {
	body, err := m.bodyCopy(ObjectBody)
	return body.Bytes, err
}
