package openwire

import (
	"errors"
	"fmt"
	"time"
)

// Magic follows the length and the type byte of the first frame in each direction.
const Magic = "ActiveMQ"

// ErrVersion is matched by the error for a peer that cannot speak [Version].
var ErrVersion = errors.New("unsupported OpenWire version")

// WireFormatInfo is the first frame from each side. Its Header is not on the wire.
type WireFormatInfo struct {
	Header
	Version int32
	// Properties is an encoded primitive map.
	Properties []byte
}

func (*WireFormatInfo) wireType() Type { return TypeWireFormatInfo }

func (x *WireFormatInfo) fields(c *coder) {
	if !c.decoding {
		c.buf = append(c.buf, Magic...)
	} else if string(c.take(len(Magic))) != Magic {
		c.fail(malformed("the greeting does not start with %q", Magic))
	}
	c.int32(&x.Version)
	c.bytes(&x.Properties)
}

// WireFormat is what one side offers, or what two sides have agreed. Frames
// without a length need the consent of both sides, and this side never gives it.
type WireFormat struct {
	StackTraceEnabled bool
	TCPNoDelayEnabled bool
	// TightEncodingEnabled packs booleans and shortens numbers.
	TightEncodingEnabled bool
	// CacheEnabled lets ids and destinations that come again be sent as numbers.
	CacheEnabled bool
	cacheSize    int
	// MaxFrameSize is 0 for no limit.
	MaxFrameSize int64
	// MaxInactivityDuration is how long a side may be silent. With 0, neither is watched.
	MaxInactivityDuration time.Duration
	// MaxInactivityInitialDelay is the wait before that watch starts.
	MaxInactivityInitialDelay time.Duration

	// Host, ProviderName, ProviderVersion and PlatformDetails only inform. Once agreed, they are the peer's.
	Host, ProviderName, ProviderVersion, PlatformDetails string
}

// Info returns the frame that offers f.
func (f WireFormat) Info() (*WireFormatInfo, error) {
	properties := map[string]any{
		"TightEncodingEnabled":             f.TightEncodingEnabled,
		"CacheEnabled":                     f.CacheEnabled,
		"SizePrefixDisabled":               false,
		"StackTraceEnabled":                f.StackTraceEnabled,
		"TcpNoDelayEnabled":                f.TCPNoDelayEnabled,
		"MaxInactivityDuration":            f.MaxInactivityDuration.Milliseconds(),
		"MaxInactivityDurationInitalDelay": f.MaxInactivityInitialDelay.Milliseconds(),
	}
	if f.CacheEnabled {
		properties["CacheSize"] = int32(cacheSize)
	}
	if f.MaxFrameSize > 0 {
		properties["MaxFrameSize"] = f.MaxFrameSize
	}
	for key, text := range f.descriptions() {
		if *text != "" {
			properties[key] = *text
		}
	}
	encoded, err := AppendMap(nil, properties, Limits{})
	return &WireFormatInfo{Version: Version, Properties: encoded}, err
}

func (f WireFormat) newCache() *cache {
	if !f.CacheEnabled {
		return nil
	}
	return &cache{size: f.cacheSize}
}

func (f *WireFormat) descriptions() map[string]*string {
	return map[string]*string{
		"Host": &f.Host, "ProviderName": &f.ProviderName,
		"ProviderVersion": &f.ProviderVersion, "PlatformDetails": &f.PlatformDetails,
	}
}

// Merge returns what holds once this side has offered f and the peer has sent its own offer.
func (f WireFormat) Merge(peer *WireFormatInfo) (WireFormat, error) {
	if peer.Version > 0 && peer.Version < Version {
		return f, fmt.Errorf("%w: the peer offers version %d, and version %d (ActiveMQ 5.15 or later) is needed",
			ErrVersion, peer.Version, Version)
	}
	properties, err := DecodeMap(peer.Properties, Limits{})
	if err != nil {
		return f, fmt.Errorf("the peer's wire format: %w", err)
	}
	f.StackTraceEnabled = f.StackTraceEnabled && properties["StackTraceEnabled"] == true
	f.TCPNoDelayEnabled = f.TCPNoDelayEnabled && properties["TcpNoDelayEnabled"] == true
	f.TightEncodingEnabled = f.TightEncodingEnabled && properties["TightEncodingEnabled"] == true
	f.CacheEnabled = f.CacheEnabled && properties["CacheEnabled"] == true
	if size, _ := properties["CacheSize"].(int32); f.CacheEnabled && size > 0 {
		f.cacheSize = min(int(size), cacheSize)
	} else if f.CacheEnabled {
		f.cacheSize = javaCacheSize
	}
	if size, _ := properties["MaxFrameSize"].(int64); size > 0 && (f.MaxFrameSize <= 0 || size < f.MaxFrameSize) {
		f.MaxFrameSize = size
	}
	shorter := func(own time.Duration, key string) time.Duration {
		millis, _ := properties[key].(int64)
		return time.Duration(max(0, min(millis, own.Milliseconds()))) * time.Millisecond
	}
	f.MaxInactivityDuration = shorter(f.MaxInactivityDuration, "MaxInactivityDuration")
	f.MaxInactivityInitialDelay = shorter(f.MaxInactivityInitialDelay, "MaxInactivityDurationInitalDelay")
	for key, text := range f.descriptions() {
		*text, _ = properties[key].(string)
	}
	return f, nil
}
