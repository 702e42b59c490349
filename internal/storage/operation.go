package storage

// Operation is a kind of request, with what a credential needs in order to make it.
type Operation struct {
	service service
	// action completes "the credential lacks permission to".
	action string
	// permissions holds the SAS permissions of which any one will do.
	permissions string
	// resourceType is the one that an account SAS needs.
	resourceType string
	role         string
	// interactive means that someone waits for the answer before anything has worked.
	interactive bool
}

// The operations.
var (
	InspectQueue = &Operation{queueService, "read the queue's properties", "r", "c", "Storage Queue Data Reader", true}
	CreateQueue  = &Operation{queueService, "create the queue", "cw", "c", "Storage Queue Data Contributor", true}
	Peek         = &Operation{queueService, "read messages", "r", "o", "Storage Queue Data Reader", true}
	Send         = &Operation{queueService, "add messages", "a", "o", "Storage Queue Data Message Sender", false}
	Receive      = &Operation{queueService, "receive messages", "p", "o", "Storage Queue Data Message Processor", false}
	Renew        = &Operation{queueService, "renew leases", "u", "o", "Storage Queue Data Contributor", false}
	Delete       = &Operation{queueService, "delete messages", "p", "o", "Storage Queue Data Message Processor", false}

	InspectContainer = &Operation{blobService, "look into the container", "r", "o", "Storage Blob Data Reader", true}
	PutBlob          = &Operation{blobService, "write blobs", "w", "o", "Storage Blob Data Contributor", false}
	GetBlob          = &Operation{blobService, "read blobs", "r", "o", "Storage Blob Data Reader", false}
)

// carriesRow reports whether the request's body is a row, which a refusal could be about.
func (o *Operation) carriesRow() bool { return o == Send || o == PutBlob }

func (o *Operation) usesReceipt() bool { return o == Renew || o == Delete }

func (o *Operation) inspects() bool { return o == InspectQueue || o == InspectContainer }

// grant says how to give a credential the permission.
func (o *Operation) grant() string {
	if o == CreateQueue {
		return "use the account's key, or an identity with the " + o.role + " role"
	}
	return "give a SAS token sp=" + o.permissions[:1] + ", or an identity the " + o.role + " role"
}
