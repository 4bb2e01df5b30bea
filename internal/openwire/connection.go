package openwire

// BrokerInfo introduces the broker.
type BrokerInfo struct {
	Header
	BrokerID                   BrokerID
	BrokerURL                  string
	PeerBrokerInfos            []Object
	BrokerName                 string
	SlaveBroker                bool
	MasterBroker               bool
	FaultTolerantConfiguration bool
	DuplexConnection           bool
	NetworkConnection          bool
	ConnectionID               int64
	BrokerUploadURL            string
	NetworkProperties          string
}

func (*BrokerInfo) wireType() Type { return TypeBrokerInfo }

func (x *BrokerInfo) fields(c *coder) {
	c.header(&x.Header)
	c.cachedBrokerID(&x.BrokerID)
	c.string(&x.BrokerURL)
	c.array(&x.PeerBrokerInfos, (*coder).object)
	c.string(&x.BrokerName)
	c.bool(&x.SlaveBroker)
	c.bool(&x.MasterBroker)
	c.bool(&x.FaultTolerantConfiguration)
	c.bool(&x.DuplexConnection)
	c.bool(&x.NetworkConnection)
	c.int64(&x.ConnectionID)
	c.string(&x.BrokerUploadURL)
	c.string(&x.NetworkProperties)
}

// ConnectionInfo logs in.
type ConnectionInfo struct {
	Header
	ConnectionID          ConnectionID
	ClientID              string
	Password              string
	UserName              string
	BrokerPath            []BrokerID
	BrokerMasterConnector bool
	Manageable            bool
	ClientMaster          bool
	FaultTolerant         bool
	FailoverReconnect     bool
	ClientIP              string
}

func (*ConnectionInfo) wireType() Type { return TypeConnectionInfo }

func (x *ConnectionInfo) fields(c *coder) {
	c.header(&x.Header)
	c.cachedConnectionID(&x.ConnectionID)
	c.string(&x.ClientID)
	c.string(&x.Password)
	c.string(&x.UserName)
	c.brokerPath(&x.BrokerPath)
	c.bool(&x.BrokerMasterConnector)
	c.bool(&x.Manageable)
	c.bool(&x.ClientMaster)
	c.bool(&x.FaultTolerant)
	c.bool(&x.FailoverReconnect)
	c.string(&x.ClientIP)
}

// SessionInfo opens a session.
type SessionInfo struct {
	Header
	SessionID SessionID
}

func (*SessionInfo) wireType() Type { return TypeSessionInfo }

func (x *SessionInfo) fields(c *coder) {
	c.header(&x.Header)
	c.cachedSessionID(&x.SessionID)
}

// RemoveInfo closes the connection, session, consumer or producer whose id is ObjectID.
type RemoveInfo struct {
	Header
	ObjectID                Object
	LastDeliveredSequenceID int64
}

func (*RemoveInfo) wireType() Type { return TypeRemoveInfo }

func (x *RemoveInfo) fields(c *coder) {
	c.header(&x.Header)
	c.cachedObject(&x.ObjectID)
	c.int64(&x.LastDeliveredSequenceID)
}

// Values of [RemoveInfo.LastDeliveredSequenceID] that name no message.
const (
	// NoneDelivered says that the application saw none of the unsettled messages.
	NoneDelivered int64 = -1
	// UnknownDelivered says that it may have seen them all.
	UnknownDelivered int64 = -2
)

// KeepAliveInfo shows that the sender is alive. If it requires a response, that is another KeepAliveInfo.
type KeepAliveInfo struct{ Header }

func (*KeepAliveInfo) wireType() Type    { return TypeKeepAliveInfo }
func (x *KeepAliveInfo) fields(c *coder) { c.header(&x.Header) }

// ShutdownInfo is a peer's goodbye.
type ShutdownInfo struct{ Header }

func (*ShutdownInfo) wireType() Type    { return TypeShutdownInfo }
func (x *ShutdownInfo) fields(c *coder) { c.header(&x.Header) }

// FlushCommand does nothing, so its response shows that all earlier commands have been handled.
type FlushCommand struct{ Header }

func (*FlushCommand) wireType() Type    { return TypeFlushCommand }
func (x *FlushCommand) fields(c *coder) { c.header(&x.Header) }

// ControlCommand carries a word that peers ignore.
type ControlCommand struct {
	Header
	Command string
}

func (*ControlCommand) wireType() Type { return TypeControlCommand }

func (x *ControlCommand) fields(c *coder) {
	c.header(&x.Header)
	c.string(&x.Command)
}

// ConnectionError reports the failure of a command that asked for no response.
type ConnectionError struct {
	Header
	Exception    *Throwable
	ConnectionID ConnectionID
}

func (*ConnectionError) wireType() Type { return TypeConnectionError }

func (x *ConnectionError) fields(c *coder) {
	c.header(&x.Header)
	c.throwable(&x.Exception)
	c.connectionID(&x.ConnectionID)
}

// ConnectionControl carries the broker's news of its cluster. ConnectedBrokers is a list of URLs with commas.
type ConnectionControl struct {
	Header
	Close               bool
	Exit                bool
	FaultTolerant       bool
	Resume              bool
	Suspend             bool
	ConnectedBrokers    string
	ReconnectTo         string
	RebalanceConnection bool
	Token               []byte
}

func (*ConnectionControl) wireType() Type { return TypeConnectionControl }

func (x *ConnectionControl) fields(c *coder) {
	c.header(&x.Header)
	c.bool(&x.Close)
	c.bool(&x.Exit)
	c.bool(&x.FaultTolerant)
	c.bool(&x.Resume)
	c.bool(&x.Suspend)
	c.optionalString(&x.ConnectedBrokers, true)
	c.optionalString(&x.ReconnectTo, true)
	c.bool(&x.RebalanceConnection)
	c.bytes(&x.Token)
}
