package openwire

// Response reports the success of the command whose id is CorrelationID.
type Response struct {
	Header
	CorrelationID int32
}

func (*Response) wireType() Type { return TypeResponse }

func (x *Response) fields(c *coder) {
	c.header(&x.Header)
	c.int32(&x.CorrelationID)
}

// ExceptionResponse reports the failure of the command whose id is CorrelationID.
type ExceptionResponse struct {
	Header
	CorrelationID int32
	Exception     *Throwable
}

func (*ExceptionResponse) wireType() Type { return TypeExceptionResponse }

func (x *ExceptionResponse) fields(c *coder) {
	c.header(&x.Header)
	c.int32(&x.CorrelationID)
	c.throwable(&x.Exception)
}

// DataResponse is a response with an object.
type DataResponse struct {
	Header
	CorrelationID int32
	Data          Object
}

func (*DataResponse) wireType() Type { return TypeDataResponse }

func (x *DataResponse) fields(c *coder) {
	c.header(&x.Header)
	c.int32(&x.CorrelationID)
	c.object(&x.Data)
}

// DataArrayResponse answers an XA recover.
type DataArrayResponse struct {
	Header
	CorrelationID int32
	Data          []Object
}

func (*DataArrayResponse) wireType() Type { return TypeDataArrayResponse }

func (x *DataArrayResponse) fields(c *coder) {
	c.header(&x.Header)
	c.int32(&x.CorrelationID)
	c.array(&x.Data, (*coder).object)
}

// IntegerResponse answers an XA prepare.
type IntegerResponse struct {
	Header
	CorrelationID int32
	Result        int32
}

func (*IntegerResponse) wireType() Type { return TypeIntegerResponse }

func (x *IntegerResponse) fields(c *coder) {
	c.header(&x.Header)
	c.int32(&x.CorrelationID)
	c.int32(&x.Result)
}
