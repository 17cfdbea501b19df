package audit

// Server is what discovery says of an API server, or what files let one infer.
type Server struct {
	// Version is the gitVersion of /version; files have none.
	Version string
	// Groups holds the served groups, even those whose server is down. In files, those of an object or a CustomResourceDefinition.
	Groups map[string]bool
	// Resources holds the served resources, by [Resource.String]. Files have none.
	Resources map[string]bool
}

// Discovery is the input whose one fact is the *[Server]. Every rule may read it.
var Discovery = server.decl

var server = Input[Server]{decl: &Declaration{Resource: Resource{Plural: "discovery"}}}

// ServerRows is the content of the [Discovery] table.
func ServerRows(s *Server) []Row { return []Row{{&Object{Type: &Type{}}, s}} }

// Serves reports whether the cluster has an API group. In files: whether they hold one of its objects or CRDs.
func (c *Context) Serves(group string) bool {
	s := server.Get(c, "", "")
	return s != nil && s.Groups[group]
}

// ServesResource reports whether a cluster has a resource, in any version.
func (c *Context) ServesResource(r Resource) bool {
	s := server.Get(c, "", "")
	return s != nil && s.Resources[r.String()]
}

// ServerVersion is the API server's own version, or "".
func (c *Context) ServerVersion() string {
	if s := server.Get(c, "", ""); s != nil {
		return s.Version
	}
	return ""
}

// APIRequests is a resource that the cluster source makes up from the API server's /metrics, and files never hold.
// It has one object for each resource of a non-GA API version that others than the auditor have requested,
// named "resource.version.group", whose body is [Requests].
var APIRequests = API("upgrade-auditor", "APIResource", "apirequests", "v1")

// Requests tells how a resource was used in one version. Answers of 404 do not count.
type Requests struct {
	Group    string `json:"group"`
	Version  string `json:"version"`
	Resource string `json:"resource"`
	// Verbs are those ever counted, sorted, as the server spells them: GET, LIST, WATCH, POST, APPLY and so on.
	Verbs []string `json:"verbs"`
	// RecentVerbs are those whose count provably grew within the last 12 hours.
	RecentVerbs []string `json:"recentVerbs"`
	// OnlyVersion says that the server has the resource in no other version.
	OnlyVersion bool `json:"onlyVersion"`
}
